"""The documentation and arguments of the action plugin `record_extras`."""

DOCUMENTATION = """
module: record_extras
short_description: Record which packages of the driver's extras are ours
description:
  - >-
    The record is in the node's journal. A package that it does not name is never removed.
options:
  added:
    description: For each extra, the names of our packages without their branch and series.
    type: dict
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Record which packages of the driver's extras are ours
  provisioner.gpu.record_extras:
    added: {graphics: [libnvidia-gl]}
"""
