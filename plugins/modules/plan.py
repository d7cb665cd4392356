"""The documentation and arguments of the action plugin `plan`."""

DOCUMENTATION = """
module: plan
short_description: Probe a node, and plan a role's next changes
description:
  - >-
    Every role starts with it. It validates the role's variables before the node is contacted,
    probes the node, and assesses it with the same code as the command.
  - >-
    It returns the changes that C(provisioner_allow) permits now. The role carries them out, and
    then calls it again.
  - >-
    It fails if the last pass did not help, or if the node does not match its settings and no
    permitted change is left.
  - >-
    It changes nothing itself. In check mode it reports a change if any is due, and its diff has
    the plan.
options:
  role:
    description: The role whose variables and part of the node it looks at.
    type: str
    required: true
  again:
    description: Whether the role has just carried out a pass, which is then verified first.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Probe the node, and plan what the driver needs next
  provisioner.gpu.plan:
    role: driver
  register: provisioner_plan
"""

RETURN = """
changes:
  description: The values of each change, by its step, in the order in which they run.
  type: dict
  returned: success
only_if_idle:
  description: The steps that the node refuses if a job has one of its GPUs by then.
  type: list
  returned: success
summaries:
  description: What each change does, in the same order.
  type: list
  returned: success
later:
  description: What is expected to follow, such as a reboot.
  type: list
  returned: success
again:
  description: Whether to plan again after these changes. Check mode stops at one pass.
  type: bool
  returned: success
role:
  description: The role that it planned for.
  type: str
  returned: success
run:
  description: What tells this run of the role from others.
  type: str
  returned: success
"""
