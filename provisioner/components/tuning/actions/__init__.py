"""What the tuning role does on the node."""
