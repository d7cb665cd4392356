---
- name: Stop and disable the services of DCGM that we set up
  provisioner.gpu.dcgm_undo:
    stop: "{{ provisioner_plan.changes.undo_dcgm.stop }}"
    disable: "{{ provisioner_plan.changes.undo_dcgm.disable }}"
    disown: "{{ provisioner_plan.changes.undo_dcgm.disown }}"
