"""The documentation and arguments of the action plugin `dcgm_undo`."""

DOCUMENTATION = """
module: dcgm_undo
short_description: Undo what this tool did to DCGM's services
description:
  - >-
    It removes no package. The transaction does that, once the services have stopped.
options:
  stop:
    description: The units to stop.
    type: list
    elements: str
    default: []
  disable:
    description: The units to disable, and to take out of the node's journal.
    type: list
    elements: str
    default: []
  disown:
    description: The packages that stay as they are, and no longer count as ours.
    type: list
    elements: str
    default: []
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Undo what this tool did to DCGM's services
  provisioner.gpu.dcgm_undo:
    disable: [nvidia-dcgm.service]
"""
