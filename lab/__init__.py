"""Throwaway GPU nodes in podman, for the demo, Molecule and the tests. See docs/testing.md."""
