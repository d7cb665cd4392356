---
- name: Write or remove our options for the module, and rebuild the initramfs
  provisioner.gpu.module_options:
    options: "{{ provisioner_plan.changes.set_options.options }}"
    release: "{{ provisioner_plan.changes.set_options.release }}"
