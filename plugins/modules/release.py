"""The documentation and arguments of the action plugin `release`."""

DOCUMENTATION = """
module: release
short_description: Remove what this tool has added to the node
description:
  - It takes the node's lock while it works. The command uses it, and the roles do not.
options:
  holder:
    description: The run's C(token), C(owner) and C(process).
    type: dict
    required: true
  replaces:
    description: The token of a run that is known to be dead, whose lock may be taken.
    type: str
  purge:
    description: Whether our sources, drop-ins, units and records go too.
    type: bool
    required: true
  shown:
    description: The survey's C(removes). If the node's are no longer these, nothing is done.
    type: list
    elements: dict
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Remove what this tool has added to the node
  provisioner.gpu.release:
    holder: {token: "{{ provisioner_run }}", owner: "admin@bastion", process: ""}
    purge: false
    shown: "{{ surveyed.survey.removes }}"
"""

RETURN = """
obstacle:
  description: Why nothing was done. It is null if the node was released.
  type: str
  returned: success
"""
