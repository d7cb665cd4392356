"""The documentation and arguments of the action plugin `note_repair`."""

DOCUMENTATION = """
module: note_repair
short_description: Record that the coming reboot is to mend faults of GPUs
description:
  - It counts as tried from the next boot on.
options:
  faults:
    description: The faults that it is to mend, each with its C(gpu), C(serial) and C(signal).
    type: list
    elements: dict
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Record that the coming reboot is to mend faults of GPUs
  provisioner.gpu.note_repair:
    faults: [{gpu: "0000:17:00.0", serial: "1650000000001", signal: Xid 79}]
"""
