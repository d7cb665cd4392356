---
- name: Install the unit that loads nvidia-peermem after openibd
  provisioner.gpu.managed_file:
    path: /etc/systemd/system/provisioner-nvidia-peermem.service
    template: provisioner-nvidia-peermem.service.j2

- name: Start the unit at every boot
  provisioner.gpu.enabled_unit:
    unit: provisioner-nvidia-peermem.service

- name: Load the module now
  provisioner.gpu.peer_memory_module:
  when: provisioner_plan.changes.load_peer_memory.now
