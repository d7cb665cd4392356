---
- name: Probe the node, and plan the next changes for the GPUs' settings
  provisioner.gpu.plan:
    role: tuning
    again: "{{ tuning_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Update what the next boot sets
  ansible.builtin.include_tasks: keep_tuning.yml
  when: "'keep_tuning' in provisioner_plan.changes"

- name: Set the power limit
  ansible.builtin.include_tasks: set_power_limit.yml
  when: "'set_power_limit' in provisioner_plan.changes"

- name: Set the compute mode
  ansible.builtin.include_tasks: set_compute_mode.yml
  when: "'set_compute_mode' in provisioner_plan.changes"

- name: Set the ECC mode
  ansible.builtin.include_tasks: set_ecc.yml
  when: "'set_ecc' in provisioner_plan.changes"

- name: Reboot, for the ECC mode
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: reboot
  when: "'reboot' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    tuning_again: true
  when: provisioner_plan.again
