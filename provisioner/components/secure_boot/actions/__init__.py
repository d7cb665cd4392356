"""Changes to the signing keys, which run on the node."""
