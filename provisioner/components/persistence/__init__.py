"""Persistence mode."""
