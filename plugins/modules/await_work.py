"""The documentation and arguments of the action plugin `await_work`."""

DOCUMENTATION = """
module: await_work
short_description: Wait for package work that outlived its run
description:
  - It changes nothing, and returns at the limit even if the work goes on.
options:
  limit:
    description: The most seconds to wait.
    type: int
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Wait for package work that outlived its run
  provisioner.gpu.await_work:
    limit: 900
"""
