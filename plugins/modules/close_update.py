"""The documentation and arguments of the action plugin `close_update`."""

DOCUMENTATION = """
module: close_update
short_description: Note in the node's journal that an interrupted update is over
description:
  - >-
    It changes no package, and does nothing while any package is half installed.
options: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Note in the node's journal that an interrupted update is over
  provisioner.gpu.close_update:
"""
