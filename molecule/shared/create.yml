---
- name: Boot a node, and plan the role's fix
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Boot a node, and plan the role's fix
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.nodes.stage, up]
        chdir: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: true
