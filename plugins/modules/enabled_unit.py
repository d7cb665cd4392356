"""The documentation and arguments of the action plugin `enabled_unit`."""

DOCUMENTATION = """
module: enabled_unit
short_description: Have a systemd unit start at boot
description:
  - systemd is not reloaded, since that can cut running containers off from their GPUs.
options:
  unit:
    description: The unit's name.
    type: str
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Have a systemd unit start at boot
  provisioner.gpu.enabled_unit:
    unit: provisioner-nvidia-devices.service
"""
