---
- name: Start the monitors that the journal has as stopped
  provisioner.gpu.mig_layout:
    gpus: []
