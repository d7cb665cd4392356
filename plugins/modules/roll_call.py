"""The documentation and arguments of the action plugin `roll_call`."""

DOCUMENTATION = """
module: roll_call
short_description: Ask whether any run holds the node, or has left it out of service
description:
  - >-
    It reads only the lock and the journal, and writes nothing unless it is given an argument. The
    command uses it, and the roles do not.
options:
  remember:
    description: Other nodes that go out of service, each with its C(run), C(claim) and C(failed).
    type: dict
  forget:
    description: Other nodes that are back, each with the note that was remembered of it.
    type: dict
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Ask whether any run holds the node
  provisioner.gpu.roll_call:
"""

RETURN = """
roll_call:
  description: The node's lock, and what its journal says of turns and pauses.
  type: dict
  returned: success
"""
