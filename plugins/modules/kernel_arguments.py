"""The documentation and arguments of the action plugin `kernel_arguments`."""

DOCUMENTATION = """
module: kernel_arguments
short_description: Set our kernel arguments, and leave everyone else's
description:
  - >-
    Uses a drop-in for GRUB, or grubby. An argument that we added earlier, and that is not given
    now, is removed.
options:
  release:
    description: The kernel that boots next.
    type: str
    required: true
  args:
    description: The arguments that the settings list.
    type: list
    elements: str
    default: []
  iommu:
    description: The arguments that turn the IOMMU on.
    type: list
    elements: str
    default: []
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Set our kernel arguments, and leave everyone else's
  provisioner.gpu.kernel_arguments:
    release: 6.8.0-90-generic
    args: [hugepages=4]
"""
