---
- name: Probe the node, and plan the next changes for every component
  provisioner.gpu.plan:
    role: node
    again: "{{ node_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Make each change with the role of its component
  ansible.builtin.include_tasks: changes.yml
  when: provisioner_plan.changes | length > 0

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    node_again: true
  when: provisioner_plan.again
