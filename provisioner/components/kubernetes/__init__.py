"""The node's cluster. It is only described here, and provisioner.cluster works on it."""
