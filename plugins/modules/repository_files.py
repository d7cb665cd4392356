"""The documentation and arguments of the action plugin `repository_files`."""

DOCUMENTATION = """
module: repository_files
short_description: Write our repository files and their signing keys
description:
  - >-
    Every key is in hand before the first file is written, so a failed download leaves the
    package manager as it was.
  - >-
    A proxy and a certificate authority come from the variable C(provisioner_network), or from
    the settings of the role.
options:
  sources:
    description: >-
      Each file's C(path) and C(text), with its key's C(key_path), C(key_data) and C(key_url). A
      file with no text is removed.
    type: list
    elements: dict
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Write our repository files and their signing keys
  provisioner.gpu.repository_files:
    sources: "{{ provisioner_plan.changes.write_repositories.sources }}"
"""
