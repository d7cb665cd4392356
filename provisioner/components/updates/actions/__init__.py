"""What an update does on a node, beside its package transaction."""
