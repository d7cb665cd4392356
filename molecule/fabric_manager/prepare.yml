---
- name: Install a driver without Fabric Manager
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.driver
      driver_version: "580"
      provisioner_settings: {fabric_manager: {enabled: false}}
      provisioner_allow: reboot

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
