"""The documentation and arguments of the action plugin `probe`."""

DOCUMENTATION = """
module: probe
short_description: Read all that the components need to know of a node
description:
  - >-
    Runs every component's probe in one round trip, with a time limit on each command. It
    changes nothing.
  - A section that fails or hangs is reported as failed, and costs only itself.
  - >-
    A proxy and a certificate authority come from the variable C(provisioner_network), or from
    the settings of the role.
options:
  options:
    description: Keyword arguments of the probe's sections, by the section's name.
    type: dict
    default: {}
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Read all that the components need to know of a node
  provisioner.gpu.probe:
    options: {smi: {peer_to_peer: true}}
"""

RETURN = """
probe_json:
  description: The raw text and values that each section found, as JSON.
  type: str
  returned: success
"""
