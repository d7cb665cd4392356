---
- name: Mask and stop the host's IMEX service
  provisioner.gpu.imex_mask:
