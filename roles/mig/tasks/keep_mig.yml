---
- name: Record the layouts that the GPUs have, and write the unit that makes them at boot
  provisioner.gpu.mig_layout:
    gpus: "{{ provisioner_plan.changes.keep_mig.gpus }}"
