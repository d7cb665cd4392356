---
- name: Stage the key
  on_node:
    call: actions.mok.stage
    arguments:
      certificate: "{{ reboot_enrolls }}"
    mok: true
  when: reboot_enrolls != ""

- name: Reboot, and wait for a new boot id
  reboot_node:
    boot_id: "{{ reboot_boot_id }}"
    timeout: "{{ reboot_timeout }}"

- name: Wait for the services and the GPUs
  on_node:
    call: actions.boot.settle
