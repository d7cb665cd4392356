"""Compare the cluster with what is desired. Each finding carries the step that mends it."""
