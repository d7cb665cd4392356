"""The documentation and arguments of the action plugin `persistence_mode`."""

DOCUMENTATION = """
module: persistence_mode
short_description: Restart nvidia-persistenced unless every GPU has the wanted mode
description:
  - The mode itself comes from the daemon's command line. A failure quotes the unit's journal.
options:
  mode:
    description: What nvidia-smi should report for every GPU, C(Enabled) or C(Disabled).
    type: str
    required: true
  enable:
    description: Whether to enable the unit too.
    type: bool
    default: false
  reload:
    description: >-
      Whether systemd has yet to read a change to the unit. A reload can cut running containers
      off from their GPUs.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Restart nvidia-persistenced unless every GPU has the wanted mode
  provisioner.gpu.persistence_mode:
    mode: Enabled
"""
