---
- name: Install and enable the unit that loads nvidia-peermem after openibd
  provisioner.gpu.peer_memory_unit:
    wanted: true

- name: Load the module now
  provisioner.gpu.peer_memory_module:
  when: provisioner_plan.changes.load_peer_memory.now
