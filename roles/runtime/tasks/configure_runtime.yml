---
- name: Merge the nvidia handler in, validate the result and restart the runtime
  provisioner.gpu.runtime_settings:
    path: "{{ provisioner_plan.changes.configure_runtime.path }}"
    settings: "{{ provisioner_plan.changes.configure_runtime.settings }}"
    daemon: "{{ provisioner_plan.changes.configure_runtime.daemon }}"
