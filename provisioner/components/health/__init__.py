"""The health of the GPUs: their faults, and the ladder of repairs. See docs/health.md."""
