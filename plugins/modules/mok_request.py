"""The documentation and arguments of the action plugin `mok_request`."""

DOCUMENTATION = """
module: mok_request
short_description: Ask shim to enroll a key at the next boot
description:
  - >-
    Someone, or the command, must then confirm the request at the console. Nothing tells which
    password a pending request has, so each run stages it once.
  - The password comes from the variable C(provisioner_mok), or from the settings of the role.
options:
  certificate:
    description: The certificate, as DER in base64.
    type: str
    required: true
  run_id:
    description: What tells this run from others. By default, the token of the node's lock.
    type: str
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Ask shim to enroll a key at the next boot
  provisioner.gpu.mok_request:
    certificate: "{{ provisioner_plan.changes.stage_key.certificate }}"
"""
