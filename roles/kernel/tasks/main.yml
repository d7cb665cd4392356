---
- name: Blacklist nouveau
  ansible.builtin.copy:
    dest: /etc/modprobe.d/provisioner-nouveau.conf
    content: |
      # Managed by provisioner.
      blacklist nouveau
      blacklist nova_core
      options nouveau modeset=0
    mode: "0644"

- name: Rebuild the initramfs if it would load nouveau
  on_node:
    call: actions.kernel.rebuild_initramfs
    arguments:
      release: "{{ kernel_release }}"
