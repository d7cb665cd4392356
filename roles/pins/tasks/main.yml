---
- name: Probe the node, and plan the next changes for the holds
  provisioner.gpu.plan:
    role: pins
    again: "{{ pins_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Register with Red Hat, which has the packages
  ansible.builtin.include_role:
    name: provisioner.gpu.subscription
    tasks_from: subscribe
  when: "'subscribe' in provisioner_plan.changes"

- name: Add the repositories that the packages come from
  ansible.builtin.include_role:
    name: provisioner.gpu.repositories
    tasks_from: write_repositories
  when: "'write_repositories' in provisioner_plan.changes"

- name: Hold or release the GPU stack
  ansible.builtin.include_tasks: set_holds.yml
  when: "'set_holds' in provisioner_plan.changes"

- name: Restore or remove the guard against automatic updates
  ansible.builtin.include_tasks: set_guard.yml
  when: "'set_guard' in provisioner_plan.changes"

- name: Install dnf's versionlock plugin
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    pins_again: true
  when: provisioner_plan.again
