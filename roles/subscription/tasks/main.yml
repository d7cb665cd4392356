---
- name: Probe the node, and plan the next changes for the registration
  provisioner.gpu.plan:
    role: subscription
    again: "{{ subscription_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Register with Red Hat
  ansible.builtin.include_tasks: subscribe.yml
  when: "'subscribe' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    subscription_again: true
  when: provisioner_plan.again
