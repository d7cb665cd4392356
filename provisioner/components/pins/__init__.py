"""Holds that keep the GPU stack from being upgraded piece by piece."""
