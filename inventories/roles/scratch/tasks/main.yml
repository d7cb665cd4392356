---
- name: Describe the mount to systemd
  ansible.builtin.template:
    src: scratch.mount.j2
    dest: /etc/systemd/system/scratch.mount
    mode: "0644"

- name: Mount /scratch now, and at every boot
  ansible.builtin.systemd_service:
    name: scratch.mount
    daemon_reload: true
    enabled: true
    state: started
