"""What the collection's roles need when they run under plain ansible-playbook."""
