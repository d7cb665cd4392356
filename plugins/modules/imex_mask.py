"""The documentation and arguments of the action plugin `imex_mask`."""

DOCUMENTATION = """
module: imex_mask
short_description: Mask and stop the host's IMEX service
description:
  - >-
    The DRA driver runs a daemon of its own. The mask is recorded in the node's journal, and
    systemd is not reloaded.
options: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Mask and stop the host's IMEX service
  provisioner.gpu.imex_mask:
"""
