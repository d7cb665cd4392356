"""The GPUs on the bus, against what the inventory expects of them."""
