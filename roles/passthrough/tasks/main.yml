---
- name: Probe the node, and plan the next changes for passthrough
  provisioner.gpu.plan:
    role: passthrough
    again: "{{ passthrough_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Keep nouveau out of the next boot, and rebuild the initramfs
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: rebuild_initramfs
  when: "'rebuild_initramfs' in provisioner_plan.changes"

- name: Remove the host's driver, which keeps the GPUs from the guests
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Turn DCGM off
  ansible.builtin.include_tasks: stop_dcgm.yml
  when: "'stop_dcgm' in provisioner_plan.changes"

- name: Reboot
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: reboot
  when: "'reboot' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    passthrough_again: true
  when: provisioner_plan.again
