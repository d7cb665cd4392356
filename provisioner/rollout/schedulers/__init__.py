"""What gives a node its work, and so must be told before the node is disrupted."""
