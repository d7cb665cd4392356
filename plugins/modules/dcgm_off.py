"""The documentation and arguments of the action plugin `dcgm_off`."""

DOCUMENTATION = """
module: dcgm_off
short_description: Stop and disable DCGM's units
description:
  - DCGM holds the GPUs open, so that none can be given to a virtual machine.
options:
  units:
    description: The units to turn off, if they run or are enabled.
    type: list
    elements: str
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Stop and disable DCGM's units
  provisioner.gpu.dcgm_off:
    units: [nvidia-dcgm.service]
"""
