"""The documentation and arguments of the action plugin `gpu_tuning`."""

DOCUMENTATION = """
module: gpu_tuning
short_description: Give GPUs a power limit, an ECC mode or a compute mode
description:
  - It records what each GPU had before, and has a unit set the values again at every boot.
options:
  gpus:
    description: >-
      Each has the bus address of a C(gpu), a C(setting), its C(value) as nvidia-smi takes it, the
      value that was C(found), and C(is_ours). A GPU is touched only if the two values differ. A
      value that is not ours is forgotten, and no longer set at boot.
    type: list
    elements: dict
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Give GPUs a power limit, an ECC mode or a compute mode
  provisioner.gpu.gpu_tuning:
    gpus:
      - {gpu: "0000:17:00.0", setting: power_limit, value: "250", found: "300", is_ours: true}
"""
