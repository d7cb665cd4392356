"""The documentation and arguments of the action plugin `initramfs`."""

DOCUMENTATION = """
module: initramfs
short_description: Rebuild an initramfs that would not lead to the installed driver
description:
  - >-
    An image is rebuilt if it cannot be read, lets a rival driver in, holds another version of
    the module, or gives the GPUs to another driver by a rule that has gone.
options:
  release:
    description: The kernel whose image it is.
    type: str
    required: true
  is_missing:
    description: Whether to create the image if there is none.
    type: bool
    default: false
  force:
    description: Whether to rebuild an image that seems right.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Rebuild an initramfs that would not lead to the installed driver
  provisioner.gpu.initramfs:
    release: 6.8.0-90-generic
"""
