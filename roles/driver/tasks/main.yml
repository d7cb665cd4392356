---
- name: Probe the node, and plan the next changes for the driver
  provisioner.gpu.plan:
    role: driver
    again: "{{ driver_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Write the module's options, before it can load
  ansible.builtin.include_tasks: set_options.yml
  when: "'set_options' in provisioner_plan.changes"

- name: Record the extras that are ours, before they are installed
  ansible.builtin.include_tasks: record_extras.yml
  when: "'record_extras' in provisioner_plan.changes"

- name: Have DKMS build with the kernel's own compiler
  ansible.builtin.include_tasks: set_compiler.yml
  when: "'set_compiler' in provisioner_plan.changes"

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

- name: Keep nouveau out of the next boot, and rebuild the initramfs
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: rebuild_initramfs
  when: "'rebuild_initramfs' in provisioner_plan.changes"

- name: Give DKMS a key to sign with
  ansible.builtin.include_role:
    name: provisioner.gpu.secure_boot
    tasks_from: set_signing_key
  when: "'set_signing_key' in provisioner_plan.changes"

- name: Install the driver, with its modules for the next kernel
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Build the module with DKMS
  ansible.builtin.include_tasks: build_module.yml
  when: "'build_module' in provisioner_plan.changes"

- name: Load nvidia_uvm, and make the device nodes
  ansible.builtin.include_tasks: create_devices.yml
  when: "'create_devices' in provisioner_plan.changes"

- name: Stage the key for enrollment
  ansible.builtin.include_role:
    name: provisioner.gpu.secure_boot
    tasks_from: stage_key
  when: "'stage_key' in provisioner_plan.changes"

- name: Reboot
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: reboot
  when: "'reboot' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    driver_again: true
  when: provisioner_plan.again
