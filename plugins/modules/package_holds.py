"""The documentation and arguments of the action plugin `package_holds`."""

DOCUMENTATION = """
module: package_holds
short_description: Hold packages, and release holds that are ours
description:
  - >-
    Uses apt-mark or dnf's versionlock. A hold is recorded in the node's journal before it is
    placed, and one that is not recorded there is never lifted.
options:
  hold:
    description: The installed packages to hold.
    type: list
    elements: str
    default: []
  release:
    description: The packages to release, if this tool held them.
    type: list
    elements: str
    default: []
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Hold packages, and release holds that are ours
  provisioner.gpu.package_holds:
    hold: [nvidia-utils-580-server]
"""
