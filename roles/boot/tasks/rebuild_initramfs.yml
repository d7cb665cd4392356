---
- name: Blacklist nouveau and nova_core
  provisioner.gpu.managed_file:
    path: /etc/modprobe.d/provisioner-nouveau.conf
    template: nouveau.conf.j2
  when: provisioner_plan.changes.rebuild_initramfs.blacklist
  register: boot_blacklist

- name: Rebuild the initramfs unless it leads to the installed driver
  provisioner.gpu.initramfs:
    release: "{{ provisioner_plan.changes.rebuild_initramfs.release }}"
    is_missing: "{{ provisioner_plan.changes.rebuild_initramfs.is_missing }}"
    force: "{{ boot_blacklist is changed }}"
