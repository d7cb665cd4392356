"""The documentation and arguments of the action plugin `merged_settings`."""

DOCUMENTATION = """
module: merged_settings
short_description: Set keys in a TOML or JSON file that others own
description:
  - >-
    Comments, order and all other values are kept, or else the file is left alone. The old file
    goes to /var/lib/provisioner/backups.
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
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Set keys in a TOML or JSON file that others own
  provisioner.gpu.merged_settings:
    path: /etc/nvidia-container-runtime/config.toml
    settings: [{key: [nvidia-container-cli, no-cgroups], value: false}]
"""
