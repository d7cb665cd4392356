---
- name: Probe the node, and plan the next changes for the runtime
  provisioner.gpu.plan:
    role: runtime
    again: "{{ runtime_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Give the runtime its nvidia handler
  ansible.builtin.include_tasks: configure_runtime.yml
  when: "'configure_runtime' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    runtime_again: true
  when: provisioner_plan.again
