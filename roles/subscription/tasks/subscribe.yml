---
- name: Register, enable the repositories and refresh
  provisioner.gpu.subscription:
    release: "{{ provisioner_plan.changes.subscribe.release }}"
