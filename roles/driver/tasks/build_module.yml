---
- name: Build the module
  on_node:
    call: actions.driver.build
    arguments:
      kernel: "{{ driver_kernel }}"
      version: "{{ driver_version }}"
      signer: "{{ driver_signer }}"
