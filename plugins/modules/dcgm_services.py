"""The documentation and arguments of the action plugin `dcgm_services`."""

DOCUMENTATION = """
module: dcgm_services
short_description: Enable and start DCGM's services
description:
  - >-
    Fails unless each service that it starts then answers. A unit is recorded in the node's journal
    before it is enabled. systemd is not reloaded.
options:
  enable:
    description: The units to start at every boot.
    type: list
    elements: str
    default: []
  start:
    description: The units to start now, unless they run.
    type: list
    elements: str
    default: []
  restart:
    description: The units to restart.
    type: list
    elements: str
    default: []
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Enable and start DCGM's services
  provisioner.gpu.dcgm_services:
    start: [nvidia-dcgm.service]
"""
