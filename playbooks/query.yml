---
- name: Make one call on each node # noqa: run-once[play]
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Ask the node
      on_node:
        call: "{{ provisioner_call }}"
        arguments: "{{ provisioner_arguments }}"
        network: "{{ provisioner_network is defined }}"
      timeout: "{{ provisioner_timeout }}"
