"""The documentation and arguments of the action plugin `slurm_command`."""

DOCUMENTATION = """
module: slurm_command
short_description: Run one of Slurm's commands on the node
description:
  - >-
    It has a time limit, and its exit code is for the caller to judge. The command uses it to drain
    and resume nodes, and the roles do not.
options:
  argv:
    description: The program and its arguments.
    type: list
    elements: str
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Ask Slurm about its nodes
  provisioner.gpu.slurm_command:
    argv: [scontrol, show, nodes]
"""

RETURN = """
output:
  description: The exit code as C(rc), and what was printed as C(out) and C(err).
  type: dict
  returned: success
"""
