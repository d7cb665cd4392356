"""The documentation and arguments of the action plugin `note_turn`."""

DOCUMENTATION = """
module: note_turn
short_description: Renew the lock, and record what is owed to a node that leaves service
description:
  - >-
    A later run reads this to return the node to service. The command uses it, and the roles do
    not.
options:
  run:
    description: The token of the run that holds the lock.
    type: str
    required: true
  turn:
    description: What is owed. An empty mapping clears the record, and none leaves it as it is.
    type: dict
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Renew the lock, and record what is owed to a node that leaves service
  provisioner.gpu.note_turn:
    run: "{{ provisioner_run }}"
    turn: {after: true}
"""
