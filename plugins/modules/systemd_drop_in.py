"""The documentation and arguments of the action plugin `systemd_drop_in`."""

DOCUMENTATION = """
module: systemd_drop_in
short_description: Override the settings of a systemd unit
description:
  - >-
    Writes zz-provisioner.conf in the unit's folder under /etc/systemd/system. systemd is not
    reloaded, and the unit is not restarted.
options:
  unit:
    description: The unit's name.
    type: str
    required: true
  template:
    description: The name of a template in the role's templates folder.
    type: str
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Override the settings of a systemd unit
  provisioner.gpu.systemd_drop_in:
    unit: nvidia-persistenced.service
    template: persistenced.conf.j2  # in the templates folder of your role or playbook
"""
