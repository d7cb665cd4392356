---
- name: Probe the node, and plan the next changes for Fabric Manager
  provisioner.gpu.plan:
    role: fabric_manager
    again: "{{ fabric_manager_again | default(false) }}"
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

- name: Install Fabric Manager at the driver's version
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Configure and start Fabric Manager
  ansible.builtin.include_tasks: configure_fabric.yml
  when: "'configure_fabric' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    fabric_manager_again: true
  when: provisioner_plan.again
