"""The documentation and arguments of the action plugin `begin_role`."""

DOCUMENTATION = """
module: begin_role
short_description: Keep the run's lock for as long as a site's role may take
description:
  - >-
    The tasks of a site's role do not renew the lock. This is also the last moment at which a job
    that has taken a GPU can put the role off.
options:
  seconds:
    description: How long the role may take.
    type: int
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Keep the lock for half an hour
  provisioner.gpu.begin_role:
    seconds: 1800
"""
