"""The documentation and arguments of the action plugin `signing_key`."""

DOCUMENTATION = """
module: signing_key
short_description: Give DKMS a key to sign modules with
description:
  - >-
    Installs the fleet's pair, or makes a pair if there is none. Every earlier key is kept among
    the backups.
  - >-
    The private key comes from the variable C(provisioner_signing_key), or from the settings of
    the role.
options:
  certificate:
    description: The fleet's certificate, as DER in base64. Without it, a pair is made.
    type: str
    default: ""
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Give DKMS a key to sign modules with
  provisioner.gpu.signing_key:
    certificate: "{{ provisioner_plan.changes.set_signing_key.certificate }}"
"""
