---
- name: Probe the node, and plan the next changes for the toolkit
  provisioner.gpu.plan:
    role: toolkit
    again: "{{ toolkit_again | default(false) }}"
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

- name: Install the toolkit
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Load nvidia_uvm, and make the device nodes
  ansible.builtin.include_role:
    name: provisioner.gpu.driver
    tasks_from: create_devices
  when: "'create_devices' in provisioner_plan.changes"

- name: Change the toolkit's settings
  ansible.builtin.include_tasks: configure_toolkit.yml
  when: "'configure_toolkit' in provisioner_plan.changes"

- name: Write the CDI specs
  ansible.builtin.include_tasks: write_cdi_specs.yml
  when: "'write_cdi_specs' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    toolkit_again: true
  when: provisioner_plan.again
