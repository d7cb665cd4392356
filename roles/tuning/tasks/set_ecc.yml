---
- name: Set the ECC mode that the GPUs will have after a reboot
  provisioner.gpu.gpu_tuning:
    gpus: "{{ provisioner_plan.changes.set_ecc.gpus }}"
