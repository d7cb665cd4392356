"""The documentation and arguments of the action plugin `dkms_module`."""

DOCUMENTATION = """
module: dkms_module
short_description: Build the driver's DKMS module, and prove that it exists
description:
  - A failure quotes the build's log. The work is detached from the connection.
options:
  version:
    description: The driver's full version.
    type: str
    required: true
  kernel:
    description: The kernel release to build for.
    type: str
    required: true
  signer:
    description: The serial number, in hexadecimal, of the key that must sign the module.
    type: str
    default: ""
  force:
    description: Whether to build a module that is there already.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Build the driver's DKMS module, and prove that it exists
  provisioner.gpu.dkms_module:
    version: 580.178.04
    kernel: 6.8.0-90-generic
"""
