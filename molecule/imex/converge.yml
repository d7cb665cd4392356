---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.imex
      imex_domain: rack-a
      imex_nodes: "{{ groups.gpu | map('extract', hostvars, 'ansible_host') | list }}"
