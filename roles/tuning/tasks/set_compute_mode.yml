---
- name: Set the compute mode, now and at every boot
  provisioner.gpu.gpu_tuning:
    gpus: "{{ provisioner_plan.changes.set_compute_mode.gpus }}"
