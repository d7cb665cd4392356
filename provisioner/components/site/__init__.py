"""What a site adds of its own: checks, the roles that mend them, and plain packages."""
