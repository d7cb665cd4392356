---
- name: Set our kernel arguments for the next boot
  provisioner.gpu.kernel_arguments:
    release: "{{ provisioner_plan.changes.set_arguments.release }}"
    args: "{{ provisioner_plan.changes.set_arguments.args }}"
    iommu: "{{ provisioner_plan.changes.set_arguments.iommu }}"
