"""The documentation and arguments of the action plugin `finish_pass`."""

DOCUMENTATION = """
module: finish_pass
short_description: Record in the journal that a pass has ended
description:
  - It fails if another run has taken the lock. The command uses it, and the roles do not.
options:
  run:
    description: The token of the run that holds the lock.
    type: str
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Record in the journal that a pass has ended
  provisioner.gpu.finish_pass:
    run: "{{ provisioner_run }}"
"""
