---
- name: Stop NVIDIA's daemons, reset the GPUs, and start the daemons again
  provisioner.gpu.gpu_reset:
    gpus: "{{ provisioner_plan.changes.reset_gpus.gpus }}"
    whole_node: "{{ provisioner_plan.changes.reset_gpus.whole_node }}"
    faults: "{{ provisioner_plan.changes.reset_gpus.faults }}"
    last_reset: "{{ provisioner_plan.changes.reset_gpus.last_reset }}"
