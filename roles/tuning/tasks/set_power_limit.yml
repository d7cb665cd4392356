---
- name: Set the power limit, now and at every boot
  provisioner.gpu.gpu_tuning:
    gpus: "{{ provisioner_plan.changes.set_power_limit.gpus }}"
