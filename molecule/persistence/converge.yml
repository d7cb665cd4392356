---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.persistence
      persistence_enabled: true
      provisioner_allow: restart
