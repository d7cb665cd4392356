"""The loop: look, plan, change and look again, within permission and the budget.

The modules here and in turns/ are the loop itself. nodes/ and cluster/ each apply it to their own
subject, and schedulers/ takes nodes out of service and returns them.
"""
