"""The commands that answer offline: validate, mirror-list, schema and explain."""
