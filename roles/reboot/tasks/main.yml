---
- name: Read the boot id
  ansible.builtin.command: cat /proc/sys/kernel/random/boot_id
  register: reboot_current
  changed_when: false
  check_mode: false

- name: Reboot, and wait for a new boot id
  ansible.builtin.reboot:
    msg: Rebooted by provisioner, to load the NVIDIA driver
    reboot_timeout: "{{ reboot_timeout }}"
  when: reboot_current.stdout == reboot_boot_id

- name: Wait for the services and the GPUs
  on_node:
    call: actions.boot.settle
