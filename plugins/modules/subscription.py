"""The documentation and arguments of the action plugin `subscription`."""

DOCUMENTATION = """
module: subscription
short_description: Register with Red Hat, and turn its repositories on
description:
  - >-
    The credentials come from the variable C(provisioner_credentials), or from the settings of
    the role. They reach neither the process list nor subscription-manager's log.
  - >-
    A proxy and a certificate authority come from the variable C(provisioner_network), or from
    the settings of the role.
options:
  release:
    description: The minor release to lock the subscription to.
    type: str
    default: ""
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Register with Red Hat, and turn its repositories on
  provisioner.gpu.subscription:
    release: "9.6"
"""
