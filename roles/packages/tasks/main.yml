---
- name: Probe the node, and plan the next changes for the packages
  provisioner.gpu.plan:
    role: packages
    again: "{{ packages_again | default(false) }}"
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

- name: Finish the interrupted transaction, and install what the next kernel lacks
  ansible.builtin.include_tasks: transact.yml
  when: "'transact' in provisioner_plan.changes"

- name: Close an update that was cut off with its packages whole
  ansible.builtin.include_tasks: close_update.yml
  when: "'close_update' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    packages_again: true
  when: provisioner_plan.again
