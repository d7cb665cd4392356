"""What the mig role does on the node."""
