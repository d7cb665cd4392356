"""The documentation and arguments of the action plugin `gpu_reset`."""

DOCUMENTATION = """
module: gpu_reset
short_description: Reset GPUs, with NVIDIA's daemons stopped
description:
  - >-
    Afterwards the daemons are started again, and each GPU gets its persistence mode, compute mode
    and power limit back, and what the roles mig and tuning set at boot. The attempt is recorded
    in the node's journal.
  - It fails without a change while a job has a GPU.
  - A reset that the driver refuses is recorded too, and does not fail the task.
options:
  gpus:
    description: >-
      The GPUs' bus addresses. With none, it only starts the daemons that an earlier reset left
      stopped.
    type: list
    elements: str
    required: true
  whole_node:
    description: Whether to reset every GPU and NVSwitch, and not only these.
    type: bool
    default: false
  faults:
    description: The faults that it is to mend, each with its C(gpu), C(serial) and C(signal).
    type: list
    elements: dict
    required: true
  last_reset:
    description: >-
      The time of the last reset in the journal, or nothing if it has none. If the journal says
      otherwise, the GPUs have been reset since, and are left alone.
    type: str
    default: ""
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Reset GPUs, with NVIDIA's daemons stopped
  provisioner.gpu.gpu_reset:
    gpus: ["0000:17:00.0"]
    faults: [{gpu: "0000:17:00.0", serial: "1650000000001", signal: Xid 48}]
"""
