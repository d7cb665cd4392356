---
- name: Blacklist nouveau and nova_core
  on_node:
    call: actions.files.write
    arguments:
      path: /etc/modprobe.d/provisioner-nouveau.conf
      text: |
        # Managed by provisioner.
        blacklist nouveau
        blacklist nova_core
        options nouveau modeset=0
  when: kernel_blacklist
  register: kernel_blacklist_file

- name: Rebuild the initramfs unless it leads to the installed driver
  on_node:
    call: actions.kernel.rebuild_initramfs
    arguments:
      release: "{{ kernel_release }}"
      is_missing: "{{ kernel_is_missing }}"
      force: "{{ kernel_blacklist_file is changed }}"
