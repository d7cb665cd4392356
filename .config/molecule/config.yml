---
# Shared by every scenario. A scenario is named after its role. Its converge.yml uses the role as a
# playbook would, and its prepare.yml, if it has one, puts the node into the state to start from.
driver:
  name: default
  options:
    managed: true
prerun: false
ansible:
  cfg:
    defaults:
      # By default, Ansible looks for results a thousand times a second.
      internal_poll_interval: 0.01
  env:
    # A lab's next node may have the same address, so no connection is kept for long.
    ANSIBLE_SSH_ARGS: -o ControlMaster=auto -o ControlPersist=10s
    ANSIBLE_PIPELINING: "true"
  playbooks:
    create: ../shared/create.yml
    side_effect: ../shared/unchanged.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
scenario:
  test_sequence: [create, prepare, check, side_effect, converge, idempotence, verify, destroy]
