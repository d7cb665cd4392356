---
- name: Note the state that check mode must leave as it is
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Note the state that check mode must leave as it is
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.nodes.stage, remember]
        chdir: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: false
