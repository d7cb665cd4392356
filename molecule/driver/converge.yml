---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.driver
      driver_version: "580"
      driver_modules: dkms
      provisioner_allow: reboot
