"""The documentation and arguments of the action plugin `end_role`."""

DOCUMENTATION = """
module: end_role
short_description: Note whether a site's role has left work for a reboot
description:
  - >-
    If the role may need a reboot and its check still fails, the node remembers that until its next
    boot. The next plan then has the reboot, and not the role again.
options:
  name:
    description: The name of the check.
    type: str
    required: true
  command:
    description: The check's program and its arguments.
    type: list
    elements: str
    required: true
  seconds:
    description: How long the command may take.
    type: int
    required: true
  digest:
    description: Tells this role and its variables from others.
    type: str
    required: true
  may_need_reboot:
    description: Whether the check's disruption is C(reboot).
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Note whether the firmware's update needs a reboot
  provisioner.gpu.end_role:
    name: firmware
    command: [/usr/local/sbin/firmware-is-current]
    seconds: 30
    digest: 5a2362c8726a2673
    may_need_reboot: true
"""
