"""The documentation and arguments of the action plugin `managed_file`."""

DOCUMENTATION = """
module: managed_file
short_description: Write or remove a file that is wholly ours
description:
  - The file is replaced atomically, and keeps its owner, mode and SELinux label.
options:
  path:
    description: The file's path on the node.
    type: str
    required: true
  template:
    description: >-
      The name of a template in the role's templates folder. It is needed unless
      O(state=absent).
    type: str
  mode:
    description: The permissions of a new file, in octal.
    type: str
    default: "0644"
  state:
    description: Whether the file should exist.
    type: str
    choices: [present, absent]
    default: present
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Write or remove a file that is wholly ours
  provisioner.gpu.managed_file:
    path: /etc/modprobe.d/provisioner-nouveau.conf
    template: nouveau.conf.j2  # in the templates folder of your role or playbook
"""
