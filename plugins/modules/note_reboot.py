"""The documentation and arguments of the action plugin `note_reboot`."""

DOCUMENTATION = """
module: note_reboot
short_description: Record the faults of GPUs that the coming reboot is to mend, or would hide
description:
  - The reboot counts as tried from the next boot on.
options:
  faults:
    description: The faults that it is to mend, each with its C(gpu), C(serial) and C(signal).
    type: list
    elements: dict
    required: true
  referrals:
    description: The faults that need service, as the journal is to have them.
    type: list
    elements: dict
    default: []
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Record the faults of GPUs that the coming reboot is to mend, or would hide
  provisioner.gpu.note_reboot:
    faults: [{gpu: "0000:17:00.0", serial: "1650000000001", signal: Xid 79}]
"""
