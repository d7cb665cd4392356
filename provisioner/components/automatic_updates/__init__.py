"""What keeps unattended-upgrades and needrestart away from the GPU stack, beside the holds."""
