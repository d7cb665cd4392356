"""A RHEL node's registration with Red Hat."""
