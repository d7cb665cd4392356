---
- name: Record which packages of the extras are ours
  provisioner.gpu.record_extras:
    added: "{{ provisioner_plan.changes.record_extras.added }}"
