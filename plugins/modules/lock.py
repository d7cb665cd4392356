"""The documentation and arguments of the action plugin `lock`."""

DOCUMENTATION = """
module: lock
short_description: Take the node's lock, or extend it
description:
  - >-
    The lock is a file, so it lasts across reboots. It expires after five minutes without a
    call. The command uses it, and the roles do not.
options:
  holder:
    description: The run's C(token), C(owner) and C(process).
    type: dict
    required: true
  replaces:
    description: The token of a run that is known to be dead, whose lock may be taken.
    type: str
  claim:
    description: Whether to record too that the node is about to leave service.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Take the node's lock, or extend it
  provisioner.gpu.lock:
    holder: {token: "{{ provisioner_run }}", owner: "admin@bastion", process: ""}
"""

RETURN = """
locked:
  description: Whether this run now holds the lock.
  type: bool
  returned: success
"""
