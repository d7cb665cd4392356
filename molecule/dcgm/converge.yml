---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.dcgm
      dcgm_enabled: true
      dcgm_exporter: true
