"""The documentation and arguments of the action plugin `imex_undo`."""

DOCUMENTATION = """
module: imex_undo
short_description: Undo what this tool did to IMEX's service
description:
  - >-
    It lifts our mask, and disables a unit that we enabled. It removes no package.
options:
  retire:
    description: Whether also to stop the daemon, and to put its files back as they were.
    type: bool
    required: true
  disown:
    description: The packages that stay as they are, and no longer count as ours.
    type: list
    elements: str
    default: []
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Undo what this tool did to IMEX's service
  provisioner.gpu.imex_undo:
    retire: true
"""
