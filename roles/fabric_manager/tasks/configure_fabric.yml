---
- name: Stop, edit, start and verify
  on_node:
    call: actions.fabric.converge
    arguments:
      settings: "{{ fabric_settings }}"
      nvlink5: "{{ fabric_nvlink5 }}"
      start: "{{ fabric_start }}"
      reset: "{{ fabric_reset }}"
