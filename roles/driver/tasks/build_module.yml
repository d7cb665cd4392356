---
- name: Build the module for the next kernel
  provisioner.gpu.dkms_module:
    version: "{{ provisioner_plan.changes.build_module.version }}"
    kernel: "{{ provisioner_plan.changes.build_module.kernel }}"
    signer: "{{ provisioner_plan.changes.build_module.signer }}"
