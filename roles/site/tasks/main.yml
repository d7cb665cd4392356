---
- name: Run the site's checks, and plan the next changes for them
  provisioner.gpu.plan:
    role: site
    again: "{{ site_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Run the role of a check that fails
  ansible.builtin.include_tasks: run_role.yml
  when: "'run_role' in provisioner_plan.changes"

- name: Reboot to finish the work of a role
  ansible.builtin.include_role:
    name: provisioner.gpu.boot
    tasks_from: reboot
  when: "'reboot' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    site_again: true
  when: provisioner_plan.again
