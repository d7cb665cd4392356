"""A real API server with nothing behind it, and stand-ins for what would be."""
