"""The documentation and arguments of the action plugin `package_transaction`."""

DOCUMENTATION = """
module: package_transaction
short_description: Run one solved package transaction
description:
  - >-
    Releases our holds, solves the request again, installs it only if the result is the planned
    one, and holds again.
  - The work is detached from the connection, and ends even if that is lost.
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
  hold:
    description: The packages to hold afterwards.
    type: list
    elements: str
    default: []
  owes_reboot:
    description: Whether to record that a removed driver stays loaded until the next boot.
    type: bool
    default: false
  claims:
    description: By setting, the new packages to record as ours, so that they can go when it does.
    type: dict
    default: {}
  update:
    description: >-
      If the transaction is an update, what to note in the node's journal before it, so that any
      later run can finish it.
    type: dict
    default: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Run one solved package transaction
  provisioner.gpu.package_transaction:
    request: "{{ provisioner_plan.changes.transact.request }}"
    operations: "{{ provisioner_plan.changes.transact.operations }}"
"""
