"""The documentation and arguments of the action plugin `console_announce`."""

DOCUMENTATION = """
module: console_announce
short_description: Write a line to the node's serial console
description:
  - >-
    That shows whether a console is really attached to this node, before a reboot relies on it.
    The command uses it, and the roles do not.
options:
  text:
    description: The line.
    type: str
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Write a line to the node's serial console
  provisioner.gpu.console_announce:
    text: provisioner-4f2a
"""

RETURN = """
ports:
  description: The serial ports that were written to.
  type: list
  returned: success
"""
