"""From findings to the next pass."""
