---
- name: Probe the node, and plan the next changes for the MIG layout
  provisioner.gpu.plan:
    role: mig
    again: "{{ mig_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Have the CDI specs follow the MIG devices
  ansible.builtin.include_tasks: refresh_cdi_specs.yml
  when: "'refresh_cdi_specs' in provisioner_plan.changes"

- name: Update what the next boot makes
  ansible.builtin.include_tasks: keep_mig.yml
  when: "'keep_mig' in provisioner_plan.changes"

- name: Partition the GPUs
  ansible.builtin.include_tasks: partition_gpus.yml
  when: "'partition_gpus' in provisioner_plan.changes"

- name: Start the monitors that a change which was cut off left stopped
  ansible.builtin.include_tasks: start_monitors.yml
  when: "'start_monitors' in provisioner_plan.changes"

- name: Reboot, where a GPU could not be reset for its MIG mode
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: reboot
  when: "'reboot' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    mig_again: true
  when: provisioner_plan.again
