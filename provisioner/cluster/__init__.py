"""The Kubernetes side: what the inventory implies, what the cluster has, and the way between."""
