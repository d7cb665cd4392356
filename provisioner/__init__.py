"""Turns an inventory into working NVIDIA GPU nodes. Every module in this package is internal."""
