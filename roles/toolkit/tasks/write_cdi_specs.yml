---
- name: Generate the CDI specs for the loaded driver
  provisioner.gpu.cdi_specs:
    paths: "{{ provisioner_plan.changes.write_cdi_specs.paths }}"
    driver: "{{ provisioner_plan.changes.write_cdi_specs.driver }}"
    force: "{{ provisioner_plan.changes.write_cdi_specs.force }}"
