---
- name: Probe the node, and plan the next changes for the kernel arguments
  provisioner.gpu.plan:
    role: kernel
    again: "{{ kernel_again | default(false) }}"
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

- name: Keep nouveau out of the next boot, and rebuild the initramfs
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: rebuild_initramfs
  when: "'rebuild_initramfs' in provisioner_plan.changes"

- name: Set the kernel arguments
  ansible.builtin.include_tasks: set_arguments.yml
  when: "'set_arguments' in provisioner_plan.changes"

- name: Install what the next kernel lacks
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Reboot
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: reboot
  when: "'reboot' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    kernel_again: true
  when: provisioner_plan.again
