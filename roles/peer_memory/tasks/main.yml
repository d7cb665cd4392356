---
- name: Probe the node, and plan the next changes for nvidia-peermem
  provisioner.gpu.plan:
    role: peer_memory
    again: "{{ peer_memory_again | default(false) }}"
  register: provisioner_plan  # noqa: var-naming[no-role-prefix]

- name: Build the module against OFED
  ansible.builtin.include_tasks: rebuild_peer_memory.yml
  when: "'rebuild_peer_memory' in provisioner_plan.changes"

- name: Load it, now and at every boot
  ansible.builtin.include_tasks: load_peer_memory.yml
  when: "'load_peer_memory' in provisioner_plan.changes"

- name: Stop loading it at boot
  ansible.builtin.include_tasks: remove_peer_memory.yml
  when: "'remove_peer_memory' in provisioner_plan.changes"

- name: Verify the changes, and go on until none is left
  ansible.builtin.include_tasks: main.yml
  vars:
    peer_memory_again: true
  when: provisioner_plan.again
