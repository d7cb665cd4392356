"""Changes to the next boot, which run on the node."""
