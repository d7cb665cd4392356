"""The machine itself: its system, and what earlier runs have recorded on it."""
