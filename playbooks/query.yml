---
- name: Make one call on each node
  hosts: all
  gather_facts: false
  tasks:
    - name: Ask the node
      on_node:
        call: "{{ provisioner_call }}"
        arguments: "{{ provisioner_arguments }}"
        network: "{{ provisioner_network is defined }}"
      timeout: "{{ provisioner_timeout }}"
