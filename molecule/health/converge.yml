---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.health
      health_ignore_xids: [119]
      provisioner_allow: restart
