---
- name: Keep the lock for as long as the role may take
  provisioner.gpu.begin_role:
    seconds: "{{ provisioner_plan.changes.run_role.seconds }}"
  timeout: 120

- name: Gather the facts that roles expect
  ansible.builtin.setup:
  timeout: 120

- name: Read the role's variables
  provisioner.gpu.role_task:
    group: "{{ provisioner_plan.changes.run_role.group }}"
    seconds: "{{ provisioner_plan.changes.run_role.seconds }}"
    hides_output: "{{ provisioner_plan.changes.run_role.has_secrets }}"
    may_reboot: "{{ provisioner_plan.changes.run_role.may_need_reboot }}"
  register: provisioner_role  # noqa: var-naming[no-role-prefix]
  no_log: true

- name: Run the role
  ansible.builtin.include_tasks: "{{ provisioner_role.tasks }}"

- name: Run the role's handlers
  ansible.builtin.meta: flush_handlers

- name: Note whether the role has left work for a reboot
  provisioner.gpu.end_role:
    name: "{{ provisioner_plan.changes.run_role.check_name }}"
    command: "{{ provisioner_plan.changes.run_role.command }}"
    seconds: "{{ provisioner_plan.changes.run_role.command_seconds }}"
    digest: "{{ provisioner_plan.changes.run_role.digest }}"
    may_need_reboot: "{{ provisioner_plan.changes.run_role.may_need_reboot }}"
  timeout: 240
