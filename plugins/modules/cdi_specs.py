"""The documentation and arguments of the action plugin `cdi_specs`."""

DOCUMENTATION = """
module: cdi_specs
short_description: Generate CDI specs for the loaded driver
description:
  - Runs nvidia-ctk for each file that is missing, or that names another driver.
options:
  paths:
    description: The files.
    type: list
    elements: str
    required: true
  driver:
    description: The version that they must name.
    type: str
    required: true
  force:
    description: Whether to write a spec that names this driver already.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Generate CDI specs for the loaded driver
  provisioner.gpu.cdi_specs:
    paths: [/var/run/cdi/nvidia.yaml]
    driver: 580.178.04
"""
