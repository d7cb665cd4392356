---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.pins
      pins_enabled: true
