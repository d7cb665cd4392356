---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.node
      provisioner_settings: {driver: {version: "580"}, toolkit: {version: "1.20.1"}}
      provisioner_allow: reboot
