---
- name: Prove that check mode changed nothing
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Prove that check mode changed nothing
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.nodes.stage, unchanged]
        chdir: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: false
