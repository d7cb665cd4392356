---
- name: Set the arguments
  on_node:
    call: actions.arguments.converge
    arguments:
      release: "{{ arguments_release }}"
      args: "{{ arguments_args }}"
      iommu: "{{ arguments_iommu }}"
