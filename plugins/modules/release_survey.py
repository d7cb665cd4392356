"""The documentation and arguments of the action plugin `release_survey`."""

DOCUMENTATION = """
module: release_survey
short_description: Say what a release would remove from the node
description:
  - It changes nothing. The command uses it, and the roles do not.
options:
  purge:
    description: Whether our sources, drop-ins, units and records would go too.
    type: bool
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Say what a release would remove from the node
  provisioner.gpu.release_survey:
    purge: false
"""

RETURN = """
survey:
  description: >-
    What a release C(removes), what C(stays), what differs C(afterwards), and any C(obstacle) or
    C(lock).
  type: dict
  returned: success
"""
