"""The documentation and arguments of the action plugin `begin_pass`."""

DOCUMENTATION = """
module: begin_pass
short_description: Record in the journal that a pass begins
description:
  - It fails if another run has taken the lock. The command uses it, and the roles do not.
options:
  entry:
    description: The journal's entry, with the C(run), its C(owner) and the C(changes).
    type: dict
    required: true
  away:
    description: The seconds for which a reboot may keep the lock from being renewed.
    type: int
    default: 0
  reboot_for:
    description: >-
      What has failed, if the node returns from this pass's reboot with the same findings.
    type: list
    elements: dict
    default: []
  gate:
    description: What the node is judged against on its way back from this disruptive pass.
    type: dict
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Record in the journal that a pass begins
  provisioner.gpu.begin_pass:
    entry: "{{ provisioner_begin_pass.entry }}"
"""
