---
- name: Restore or remove the guard against unattended-upgrades and needrestart
  provisioner.gpu.update_guard:
    present: "{{ provisioner_plan.changes.set_guard.present }}"
