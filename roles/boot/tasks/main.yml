---
- name: Probe the node, and plan the next changes for the next boot
  provisioner.gpu.plan:
    role: boot
    again: "{{ boot_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Keep nouveau out of the next boot, and rebuild the initramfs
  ansible.builtin.include_tasks: rebuild_initramfs.yml
  when: "'rebuild_initramfs' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    boot_again: true
  when: provisioner_plan.again
