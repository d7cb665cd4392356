"""One folder for each part of a node. `assess(node, facts)` yields findings, and does no I/O."""
