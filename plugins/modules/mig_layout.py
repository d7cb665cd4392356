"""The documentation and arguments of the action plugin `mig_layout`."""

DOCUMENTATION = """
module: mig_layout
short_description: Give GPUs their MIG layouts
description:
  - It records what each GPU had before, and has a unit make the instances again at every boot.
  - A GPU that has its layout is not touched. No GPU is changed while a job has any.
  - DCGM and NVSM are stopped meanwhile. A mode that the driver leaves pending is no failure.
  - Those that an earlier change left stopped are started, even with no C(gpus).
options:
  gpus:
    description: >-
      Each has the bus address of a C(gpu), its C(layout), the layout that was C(found), the
      C(instances) that make the layout, and C(is_ours). A layout has a count for each profile, and
      is null for a whole GPU. One that is not ours is no longer made at boot.
    type: list
    elements: dict
    required: true
  now:
    description: Whether to change the GPUs too, and not only what the next boot does.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Give GPUs their MIG layouts
  provisioner.gpu.mig_layout:
    now: true
    gpus:
      - gpu: "0000:17:00.0"
        layout: {7g.80gb: 1}
        found: null
        instances: [{profile: 7g.80gb, start: 0, compute_instances: []}]
        is_ours: true
"""
