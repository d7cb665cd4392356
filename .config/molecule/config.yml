---
# Shared by every scenario. A scenario is named after its role, and has only its tests.
driver:
  name: default
  options:
    managed: true
prerun: false
ansible:
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
    ANSIBLE_ACTION_PLUGINS: ${MOLECULE_PROJECT_DIRECTORY}/playbooks/action_plugins
  playbooks:
    create: ../shared/create.yml
    converge: ../shared/converge.yml
    side_effect: ../shared/unchanged.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
scenario:
  test_sequence: [destroy, create, check, side_effect, converge, idempotence, verify, destroy]
