---
- name: Remove the node
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Remove the node
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.nodes.stage, down]
        chdir: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: true
