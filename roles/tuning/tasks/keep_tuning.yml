---
- name: Record the values that the GPUs have, and write the unit that sets them at boot
  provisioner.gpu.gpu_tuning:
    gpus: "{{ provisioner_plan.changes.keep_tuning.gpus }}"
