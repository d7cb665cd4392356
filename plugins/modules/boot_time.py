"""The documentation and arguments of the action plugin `boot_time`."""

DOCUMENTATION = """
module: boot_time
short_description: Read when the node booted
description:
  - >-
    That tells whether slurmd has registered in this boot or in an earlier one. The command uses
    it, and the roles do not.
options: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Read when the node booted
  provisioner.gpu.boot_time:
"""

RETURN = """
booted:
  description: Seconds since 1970, by the node's clock.
  type: int
  returned: success
"""
