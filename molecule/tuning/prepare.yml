---
- name: Install the driver, and turn persistence mode on
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.driver
      driver_version: "580"
      provisioner_allow: reboot
    - role: provisioner.gpu.persistence
      provisioner_allow: restart

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
