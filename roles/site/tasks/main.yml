---
- name: Run the site's checks, and plan the next changes for them
  provisioner.gpu.plan:
    role: site
    again: "{{ site_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Register with Red Hat, which has the packages
  ansible.builtin.include_role:
    name: provisioner.gpu.subscription
    tasks_from: subscribe
  when: "'subscribe' in provisioner_plan.changes"

- name: Add the repositories that the packages come from
  ansible.builtin.include_role:
    name: provisioner.gpu.repositories
    tasks_from: write_repositories
  when: "'write_repositories' in provisioner_plan.changes"

- name: Install and remove the site's packages
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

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
