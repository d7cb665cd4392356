---
- name: Turn DCGM off, so that it holds no GPU open
  provisioner.gpu.dcgm_off:
    units: "{{ provisioner_plan.changes.stop_dcgm.units }}"
