"""The documentation and arguments of the action plugin `runtime_settings`."""

DOCUMENTATION = """
module: runtime_settings
short_description: Change a container runtime's configuration so that it works or is as it was
description:
  - >-
    Merges the keys, has the runtime validate the result, restarts it, and asks it for its
    handlers. If any of that fails, the old file is restored.
options:
  path:
    description: The file. It is JSON if its name ends in .json or .yaml, and otherwise TOML.
    type: str
    required: true
  settings:
    description: The keys to set.
    type: list
    elements: dict
    required: true
    suboptions:
      key:
        description: The names of the tables that lead to the key, and then its own.
        type: list
        elements: str
        required: true
      value:
        description: Its value.
        type: raw
  daemon:
    description: The unit to restart, and what the runtime must report afterwards.
    type: dict
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Change a container runtime's configuration so that it works or is as it was
  provisioner.gpu.runtime_settings:
    path: "{{ provisioner_plan.changes.configure_runtime.path }}"
    settings: "{{ provisioner_plan.changes.configure_runtime.settings }}"
    daemon: "{{ provisioner_plan.changes.configure_runtime.daemon }}"
"""
