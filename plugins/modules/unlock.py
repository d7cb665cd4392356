"""The documentation and arguments of the action plugin `unlock`."""

DOCUMENTATION = """
module: unlock
short_description: Release the node's lock, and leave what the run has learnt in the journal
description:
  - >-
    A pass of this run that never ended is marked as failed. The command uses it, and the roles
    do not.
options:
  run:
    description: The token of the run that holds the lock.
    type: str
    required: true
  returned:
    description: Whether the node is back in service.
    type: bool
    default: false
  failed:
    description: Whether the node's turn has failed, and left it out of service.
    type: bool
    default: false
  intent:
    description: The digest of the settings that the node now matches.
    type: str
  gpus:
    description: The bus addresses of the node's GPUs.
    type: list
    elements: str
  failed_disruptions:
    description: The reboots and restarts that did not help.
    type: list
    elements: dict
  entry:
    description: An entry to add to the journal's history.
    type: dict
  referrals:
    description: The faults of GPUs that have been handed to a person.
    type: list
    elements: dict
  last_turn:
    description: What later runs should know of the disruptive turn that ends here.
    type: dict
  follow_ups:
    description: The ids of the findings that the passes of a saved plan have left to mend.
    type: list
    elements: str
  adopt:
    description: Whether to end the release of a node that needed no change.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Release the node's lock, and leave what the run has learnt in the journal
  provisioner.gpu.unlock:
    run: "{{ provisioner_run }}"
"""
