"""The `cluster` commands: render, check, plan and apply."""
