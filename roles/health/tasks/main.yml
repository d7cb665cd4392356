---
- name: Probe the node, and plan the next repair of its GPUs
  provisioner.gpu.plan:
    role: health
    again: "{{ health_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Reset the GPUs that have faults
  ansible.builtin.include_tasks: reset_gpus.yml
  when: "'reset_gpus' in provisioner_plan.changes"

- name: Reboot, where a reset has not helped or cannot be made
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: reboot
  when: "'reboot' in provisioner_plan.changes"

- name: Verify the repair, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    health_again: true
  when: provisioner_plan.again
