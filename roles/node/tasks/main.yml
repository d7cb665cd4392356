---
- name: Probe the node, and plan the next changes for every component
  provisioner.gpu.plan:
    role: node
    again: "{{ node_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Make each change with the role of its component
  ansible.builtin.include_role:
    name: provisioner.gpu.{{ node_change.role }}
    tasks_from: "{{ node_change.step }}"
  loop: "{{ provisioner_plan.steps }}"
  loop_control:
    loop_var: node_change
    label: "{{ node_change.summary }}"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    node_again: true
  when: provisioner_plan.again
