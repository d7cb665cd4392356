"""The documentation and arguments of the action plugin `reboot`."""

DOCUMENTATION = """
module: reboot
short_description: Reboot once, and wait until the node reports another boot
description:
  - >-
    Unlike M(ansible.builtin.reboot), it needs no Python on the node that Ansible's modules
    support.
options:
  boot_id:
    description: The boot to end. A node that has booted since is left running.
    type: str
    required: true
  timeout:
    description: The seconds to wait for the node to return.
    type: int
    default: 1800
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Reboot once, and wait until the node reports another boot
  provisioner.gpu.reboot:
    boot_id: "{{ provisioner_plan.changes.reboot.boot_id }}"
"""
