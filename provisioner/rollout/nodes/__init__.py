"""The loop's work on nodes. apply.py has the whole procedure."""
