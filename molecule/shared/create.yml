---
- name: Boot a bare lab node
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Boot a bare lab node
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.nodes.stage, up]
        chdir: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: true
