"""What `release` does on a node."""
