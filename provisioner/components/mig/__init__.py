"""MIG instances that are made on the host, for nodes that no mig-manager looks after."""
