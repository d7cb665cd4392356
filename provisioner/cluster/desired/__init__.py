"""What the inventory implies for the cluster. Nothing here reads the cluster."""
