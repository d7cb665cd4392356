"""The documentation and arguments of the action plugin `package_query`."""

DOCUMENTATION = """
module: package_query
short_description: Ask apt or dnf what is on offer, and what a request would do
description:
  - Works in a temporary package cache, and changes nothing.
  - >-
    A proxy and a certificate authority come from the variable C(provisioner_network), or from
    the settings of the role.
options:
  questions:
    description: >-
      The questions by their keys. The C(kind) of each is C(reach), C(offers), C(solve) or
      C(upgrades).
    type: dict
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Ask apt or dnf what is on offer, and what a request would do
  provisioner.gpu.package_query:
    questions: {toolkit: {kind: offers, sources: [], pattern: nvidia-container-toolkit}}
"""

RETURN = """
answers:
  description: The answers, by the same keys.
  type: dict
  returned: success
"""
