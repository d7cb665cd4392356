"""What a node is like: the model, and the parsers of what the probe returns."""
