---
- name: Write the specs, and stop the units
  on_node:
    call: actions.passthrough.converge
    arguments:
      specs: "{{ passthrough_specs }}"
      driver: "{{ passthrough_driver }}"
      units: "{{ passthrough_units }}"
