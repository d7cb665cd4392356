---
- name: Run the scenario's role with its real fix
  hosts: gpu01
  gather_facts: false
  tasks:
    - name: Run the role
      ansible.builtin.include_role:
        name: "{{ provisioner_roles[0] }}"
