"""The documentation and arguments of the action plugin `acknowledge`."""

DOCUMENTATION = """
module: acknowledge
short_description: Record that a person has dealt with the GPUs' faults so far
description:
  - The command uses it, and the roles do not.
options:
  entry:
    description: The journal's entry, with the C(run) and its C(owner).
    type: dict
    required: true
  lasting:
    description: The faults for service that the GPUs go on reporting.
    type: list
    elements: dict
    required: true
  lock_seen:
    description: The token of a lock whose run is known to be dead. Any other lock fails the task.
    type: str
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Record that a person has dealt with the GPUs' faults so far
  provisioner.gpu.acknowledge:
    entry: "{{ provisioner_acknowledge.entry }}"
    lasting: []
"""
