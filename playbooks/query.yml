---
- name: Make one call on each node
  hosts: all
  gather_facts: false
  tasks:
    - name: Ask the node
      ask_node:
      timeout: "{{ provisioner_timeout }}"
