"""The documentation and arguments of the action plugin `imex_service`."""

DOCUMENTATION = """
module: imex_service
short_description: Configure, enable and start IMEX
description:
  - >-
    Each change is first recorded in the node's journal. It fails if the daemon ends, and not if its
    peers are missing.
options:
  nodes:
    description: The addresses of the domain's nodes, in their order.
    type: list
    elements: str
    required: true
  settings:
    description: The values to set in the config.cfg that the unit names. Its other lines stay.
    type: dict
    default: {}
  daemon:
    description: What to do with the daemon now.
    type: str
    choices: [leave, start, restart]
    default: start
  unmask:
    description: Whether to unmask the unit first, which reloads systemd.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Configure, enable and start IMEX
  provisioner.gpu.imex_service:
    nodes: [192.0.2.10, 192.0.2.11]
"""
