"""The documentation and arguments of the action plugin `history`."""

DOCUMENTATION = """
module: history
short_description: Read the node's journal of passes
description:
  - It changes nothing.
options: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Read the node's journal of passes
  provisioner.gpu.history:
"""

RETURN = """
entries:
  description: The passes, the oldest first.
  type: list
  returned: success
"""
