---
- name: Probe the node, and plan the next changes for IMEX
  provisioner.gpu.plan:
    role: imex
    again: "{{ imex_again | default(false) }}"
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

- name: Install or remove the packages
  ansible.builtin.include_role:
    name: provisioner.gpu.packages
    tasks_from: transact
  when: "'transact' in provisioner_plan.changes"

- name: Undo what is no longer wanted
  ansible.builtin.include_tasks: undo_imex.yml
  when: "'undo_imex' in provisioner_plan.changes"

- name: Leave the daemon to the DRA driver
  ansible.builtin.include_tasks: mask_imex.yml
  when: "'mask_imex' in provisioner_plan.changes"

- name: Run the daemon in its domain
  ansible.builtin.include_tasks: run_imex.yml
  when: "'run_imex' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    imex_again: true
  when: provisioner_plan.again
