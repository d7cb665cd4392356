---
- name: Disable and remove the unit that loads nvidia-peermem
  provisioner.gpu.peer_memory_unit:
    wanted: false
