---
- name: Install the driver
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.driver
      driver_version: "580"
      provisioner_allow: reboot

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
