"""The documentation and arguments of the action plugin `update_guard`."""

DOCUMENTATION = """
module: update_guard
short_description: Restore or remove the guard against automatic updates
description:
  - >-
    The guard is one file for unattended-upgrades and one for needrestart. It is first written
    along with the holds, so a node that has never had it is left alone.
options:
  present:
    description: Whether the guard stays.
    type: bool
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Restore or remove the guard against automatic updates
  provisioner.gpu.update_guard:
    present: true
"""
