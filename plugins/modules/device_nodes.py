"""The documentation and arguments of the action plugin `device_nodes`."""

DOCUMENTATION = """
module: device_nodes
short_description: Load nvidia_uvm and make the device nodes now
description:
  - Runs the script that does so at boot, unless the module is loaded and the nodes are right.
options:
  script:
    description: The script's path on the node.
    type: str
    required: true
  need_links:
    description: Whether the links in /dev/char must exist too.
    type: bool
    default: false
  force:
    description: Whether to run the script even if all seems right.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Load nvidia_uvm and make the device nodes now
  provisioner.gpu.device_nodes:
    script: /usr/local/sbin/provisioner-nvidia-devices
"""
