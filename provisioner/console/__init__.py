"""A node's serial console, and the walk through MokManager on it."""
