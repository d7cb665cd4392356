"""What `apply` would do with its turns, worked out without doing any of it."""
