"""Run the diagnostics on the node, judge their report, and keep the result."""
