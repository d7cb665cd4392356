---
- name: Build the driver's modules again, now that OFED is there
  provisioner.gpu.dkms_module:
    version: "{{ provisioner_plan.changes.rebuild_peer_memory.version }}"
    kernel: "{{ provisioner_plan.changes.rebuild_peer_memory.kernel }}"
    force: true
