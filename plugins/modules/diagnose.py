"""The documentation and arguments of the action plugin `diagnose`."""

DOCUMENTATION = """
module: diagnose
short_description: Run DCGM's diagnostics, and wait a while for their outcome
description:
  - >-
    The tests run detached. While C(diagnosis.outcome) is C(running), call it again with the same
    arguments, which also renews the lock. The tests are stopped when the lock ends, and when a job
    opens a GPU. The command uses it, and the roles do not.
options:
  run:
    description: The token of the run that holds the lock.
    type: str
    required: true
  attempt:
    description: A name for these tests. They are started once for each name.
    type: str
    required: true
  level:
    description: The level of C(dcgmi diag).
    type: int
    required: true
  limit:
    description: The seconds after which the tests are stopped.
    type: int
    required: true
  gpus:
    description: The GPUs that must be tested, each with its C(index), C(address) and C(serial).
    type: list
    elements: dict
    required: true
extends_documentation_fragment: provisioner.gpu.node_action
"""

EXAMPLES = """
- name: Run DCGM's diagnostics, and wait a while for their outcome
  provisioner.gpu.diagnose:
    run: "{{ provisioner_run }}"
    attempt: first
    level: 1
    limit: 600
    gpus: [{index: 0, address: "0000:3b:00.0", serial: "1654922006536"}]
"""
