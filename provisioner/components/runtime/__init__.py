"""The nvidia handler of the node's container runtime."""
