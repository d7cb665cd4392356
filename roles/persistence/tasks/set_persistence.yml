---
- name: Start the daemon in the wanted mode at boot
  provisioner.gpu.systemd_drop_in:
    unit: nvidia-persistenced.service
    template: persistenced.conf.j2
  register: persistence_drop_in

- name: Restart the daemon unless every GPU has the mode
  provisioner.gpu.persistence_mode:
    mode: "{{ provisioner_plan.changes.set_persistence.mode }}"
    enable: "{{ provisioner_plan.changes.set_persistence.enable }}"
    reload: "{{ persistence_drop_in is changed or provisioner_plan.changes.set_persistence.reload }}"
