"""Stand-ins, in memory, for all that the loop reaches: nodes, schedulers and time."""
