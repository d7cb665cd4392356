---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.fabric_manager
      fabric_manager_mode: partitioned
      provisioner_allow: restart
