"""The documentation and arguments of the action plugin `peer_memory_module`."""

DOCUMENTATION = """
module: peer_memory_module
short_description: Load nvidia-peermem, and prove that it is loaded
description:
  - >-
    A failure quotes the kernel's log.
options: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Load nvidia-peermem, and prove that it is loaded
  provisioner.gpu.peer_memory_module:
"""
