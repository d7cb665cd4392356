---
- name: Install the boot unit, and run its script
  on_node:
    call: actions.devices.converge
    arguments:
      need_links: "{{ devices_need_links }}"
