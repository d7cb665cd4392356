"""`nodes_from`: hosts that are read from an Ansible inventory source on every run."""
