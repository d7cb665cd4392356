---
- name: Stage the key for enrollment at the next boot
  provisioner.gpu.mok_request:
    certificate: "{{ provisioner_plan.changes.stage_key.certificate }}"
    run_id: "{{ provisioner_plan.run | default(omit) }}"
