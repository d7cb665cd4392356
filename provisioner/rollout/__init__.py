"""The loop: probe, plan, change and probe again, within permission, locks and the budget."""
