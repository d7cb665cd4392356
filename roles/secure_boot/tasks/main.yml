---
- name: Probe the node, and plan the next changes for Secure Boot
  provisioner.gpu.plan:
    role: secure_boot
    again: "{{ secure_boot_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Give DKMS a key to sign with
  ansible.builtin.include_tasks: set_signing_key.yml
  when: "'set_signing_key' in provisioner_plan.changes"

- name: Install mokutil and openssl
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Build the module with DKMS
  ansible.builtin.include_role:
    name: provisioner.gpu.driver
    tasks_from: build_module
  when: "'build_module' in provisioner_plan.changes"

- name: Stage the key for enrollment
  ansible.builtin.include_tasks: stage_key.yml
  when: "'stage_key' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    secure_boot_again: true
  when: provisioner_plan.again
