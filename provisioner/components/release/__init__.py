"""Giving a node back: what is ours on it, and how that goes. It has no findings and no role."""
