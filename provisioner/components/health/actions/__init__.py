"""What the health role and `acknowledge` do on a node."""
