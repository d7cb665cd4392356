---
- name: Hold the GPU stack, and release the holds that are no longer wanted
  provisioner.gpu.package_holds:
    hold: "{{ provisioner_plan.changes.set_holds.hold }}"
    release: "{{ provisioner_plan.changes.set_holds.release }}"
