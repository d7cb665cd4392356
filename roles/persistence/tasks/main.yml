---
- name: Probe the node, and plan the next changes for persistence mode
  provisioner.gpu.plan:
    role: persistence
    again: "{{ persistence_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Set persistence mode through its daemon
  ansible.builtin.include_tasks: set_persistence.yml
  when: "'set_persistence' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    persistence_again: true
  when: provisioner_plan.again
