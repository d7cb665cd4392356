---
- name: Probe the node, and plan the next changes for the repositories
  provisioner.gpu.plan:
    role: repositories
    again: "{{ repositories_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Write or remove our repository files
  ansible.builtin.include_tasks: write_repositories.yml
  when: "'write_repositories' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    repositories_again: true
  when: provisioner_plan.again
