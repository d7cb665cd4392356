"""The documentation and arguments of the action plugin `pause`."""

DOCUMENTATION = """
module: pause
short_description: Pause a node, or resume it
description:
  - No run and no role changes a paused node. The command uses it, and the roles do not.
options:
  entry:
    description: The journal's entry, with the C(run) and its C(owner).
    type: dict
    required: true
  reason:
    description: Why the node is paused. Without it, the node is resumed.
    type: str
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Pause a node, or resume it
  provisioner.gpu.pause:
    entry: "{{ provisioner_pause.entry }}"
    reason: a new cable
"""
