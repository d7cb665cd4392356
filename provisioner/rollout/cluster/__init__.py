"""The loop's work on the cluster: `cluster check`, `plan` and `apply`."""
