---
- name: Probe the node, and plan the next changes for DCGM
  provisioner.gpu.plan:
    role: dcgm
    again: "{{ dcgm_again | default(false) }}"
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

- name: Install or remove the packages
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Undo what is no longer wanted
  ansible.builtin.include_tasks: undo_dcgm.yml
  when: "'undo_dcgm' in provisioner_plan.changes"

- name: Run the host engine and the exporter
  ansible.builtin.include_tasks: run_dcgm.yml
  when: "'run_dcgm' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    dcgm_again: true
  when: provisioner_plan.again
