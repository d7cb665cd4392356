"""The commands that converge nodes: check, plan, render and apply."""
