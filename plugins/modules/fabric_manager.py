"""The documentation and arguments of the action plugin `fabric_manager`."""

DOCUMENTATION = """
module: fabric_manager
short_description: Configure Fabric Manager, start it, and wait for the fabric
description:
  - >-
    It is restarted only if its file changes, it is not running, or it does not listen on its
    socket. Other keys of the file are left alone.
options:
  settings:
    description: The values of C(FABRIC_MODE) and C(FM_CMD_UNIX_SOCKET_PATH).
    type: dict
    required: true
  nvlink5:
    description: Whether it needs the InfiniBand modules loaded.
    type: bool
    default: false
  start:
    description: Whether to start it. It cannot start before the driver is loaded.
    type: bool
    default: true
  reset:
    description: Whether to reset the GPUs while it is stopped. A GPU in use fails the task.
    type: bool
    default: false
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Configure Fabric Manager, start it, and wait for the fabric
  provisioner.gpu.fabric_manager:
    settings: {FABRIC_MODE: "0"}
"""
