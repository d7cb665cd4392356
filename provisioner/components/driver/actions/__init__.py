"""Changes to the driver, which run on the node."""
