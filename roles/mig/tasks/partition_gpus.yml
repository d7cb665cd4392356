---
- name: Stop the monitors, replace the instances of the GPUs that differ, and make them at boot too
  provisioner.gpu.mig_layout:
    gpus: "{{ provisioner_plan.changes.partition_gpus.gpus }}"
    now: true
