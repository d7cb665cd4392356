"""Write a first inventory: from an example, from running nodes or from another tool's file."""
