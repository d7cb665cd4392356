"""The documentation and arguments of the action plugin `peer_memory_unit`."""

DOCUMENTATION = """
module: peer_memory_unit
short_description: Install or remove our unit that loads nvidia-peermem at boot
description:
  - >-
    The module is neither loaded nor unloaded, and systemd is not reloaded.
options:
  wanted:
    description: Whether the node is to have the unit.
    type: bool
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Install or remove our unit that loads nvidia-peermem at boot
  provisioner.gpu.peer_memory_unit:
    wanted: true
"""
