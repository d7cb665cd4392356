---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.toolkit
      toolkit_version: "1.20.1"
      toolkit_refuse_env_requests: true
      provisioner_allow: restart
