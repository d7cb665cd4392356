---
- name: Generate the CDI specs that have other MIG devices
  provisioner.gpu.cdi_specs:
    paths: "{{ provisioner_plan.changes.refresh_cdi_specs.paths }}"
    driver: "{{ provisioner_plan.changes.refresh_cdi_specs.driver }}"
    force: true
