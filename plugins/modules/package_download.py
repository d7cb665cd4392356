"""The documentation and arguments of the action plugin `package_download`."""

DOCUMENTATION = """
module: package_download
short_description: Download a transaction's packages, and see that they will fit
description:
  - >-
    Fills the package manager's cache, so that no node is drained only to fail at a download. It
    installs nothing, and reports no change.
  - >-
    A proxy and a certificate authority come from the variable C(provisioner_network), or from
    the settings of the role.
options:
  request:
    description: What the package manager is asked to install, remove and prefer.
    type: dict
    required: true
  operations:
    description: >-
      The solved transaction, as C(NAME=VERSION) and C(NAME-). The task fails rather than do
      anything else.
    type: list
    elements: str
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Download a transaction's packages, and see that they will fit
  provisioner.gpu.package_download:
    request: "{{ provisioner_plan.changes.transact.request }}"
    operations: "{{ provisioner_plan.changes.transact.operations }}"
"""
