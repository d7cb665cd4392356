"""The documentation and arguments of the action plugin `module_options`."""

DOCUMENTATION = """
module: module_options
short_description: Write or remove our options for the driver's module
description:
  - >-
    The initramfs is rebuilt too, since it has a copy. The work is detached from the connection.
options:
  options:
    description: Each option's value, as text. With none, our file is removed.
    type: dict
    required: true
  release:
    description: The kernel whose initramfs to rebuild.
    type: str
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Write or remove our options for the driver's module
  provisioner.gpu.module_options:
    options: {NVreg_RestrictProfilingToAdminUsers: "0"}
    release: 6.8.0-90-generic
"""
