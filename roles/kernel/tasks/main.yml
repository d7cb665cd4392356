---
- name: Blacklist nouveau
  on_node:
    call: actions.files.write
    arguments:
      path: /etc/modprobe.d/provisioner-nouveau.conf
      text: |
        # Managed by provisioner.
        blacklist nouveau
        blacklist nova_core
        options nouveau modeset=0

- name: Rebuild the initramfs if it would load nouveau
  on_node:
    call: actions.kernel.rebuild_initramfs
    arguments:
      release: "{{ kernel_release }}"
