"""Nodes whose GPUs go to virtual machines."""
