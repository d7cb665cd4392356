"""Changes to a node. Each takes resolved values, does nothing twice, and honours `check`."""
