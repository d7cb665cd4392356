---
- name: Merge our keys into the toolkit's configuration
  provisioner.gpu.merged_settings:
    path: "{{ provisioner_plan.changes.configure_toolkit.path }}"
    settings: "{{ provisioner_plan.changes.configure_toolkit.settings }}"
