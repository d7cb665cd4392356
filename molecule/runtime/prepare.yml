---
- name: Install the toolkit
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.toolkit

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
