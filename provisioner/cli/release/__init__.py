"""The command that gives nodes back."""
