---
- name: Note in the journal that the interrupted update is over
  provisioner.gpu.close_update:
