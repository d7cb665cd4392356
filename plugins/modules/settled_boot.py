"""The documentation and arguments of the action plugin `settled_boot`."""

DOCUMENTATION = """
module: settled_boot
short_description: Wait until a node that has booted can be judged
description:
  - >-
    Waits for systemd, for nvidia-smi to reach the driver, and for the fabric. Whether they are
    well is for the probe to say.
options: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Wait until a node that has booted can be judged
  provisioner.gpu.settled_boot:
"""
