"""DCGM's diagnostics, which a disrupted node must pass before it returns to service."""
