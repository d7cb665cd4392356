"""The documentation and arguments of the action plugin `peer_memory_off`."""

DOCUMENTATION = """
module: peer_memory_off
short_description: Remove our unit that loads nvidia-peermem at boot
description:
  - >-
    The module stays loaded, since jobs may be using it.
options: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Remove our unit that loads nvidia-peermem at boot
  provisioner.gpu.peer_memory_off:
"""
