"""The documentation and arguments of the action plugin `role_task`."""

DOCUMENTATION = """
module: role_task
short_description: Write the task that includes a site's role
description:
  - >-
    Writes a temporary file of one task on the controller, which includes the role with its
    variables and its time limit. The file has only the variables' names. The result has their
    values, and must be registered as C(provisioner_role), under C(no_log).
options:
  group:
    description: The name under which the role's variables are kept out of this task's arguments.
    type: str
    required: true
  seconds:
    description: How long the role may take.
    type: int
    required: true
  hides_output:
    description: Whether every task of the role gets C(no_log).
    type: bool
    default: false
  may_reboot:
    description: Whether the role may use M(ansible.builtin.reboot). If not, such a task fails.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Write the task that includes the role of the check scratch
  provisioner.gpu.role_task:
    group: vars_scratch
    seconds: 1800
  register: provisioner_role
  no_log: true
"""
