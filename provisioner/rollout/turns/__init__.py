"""Disruptive work, one turn for each node, within the budget. docs/architecture.md explains it."""
