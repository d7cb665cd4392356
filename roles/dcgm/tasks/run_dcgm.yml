---
- name: Enable and start DCGM's services, and wait until they answer
  provisioner.gpu.dcgm_services:
    enable: "{{ provisioner_plan.changes.run_dcgm.enable }}"
    start: "{{ provisioner_plan.changes.run_dcgm.start }}"
    restart: "{{ provisioner_plan.changes.run_dcgm.restart }}"
