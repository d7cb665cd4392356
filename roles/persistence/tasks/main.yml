---
- name: Create the folder for drop-ins
  ansible.builtin.file:
    path: /etc/systemd/system/nvidia-persistenced.service.d
    state: directory
    mode: "0755"

- name: Override the command line
  ansible.builtin.copy:
    dest: /etc/systemd/system/nvidia-persistenced.service.d/zz-provisioner.conf
    content: |
      # Managed by provisioner.
      [Service]
      ExecStart=
      ExecStart={{ persistence_command }}
    mode: "0644"
  register: persistence_drop_in

- name: Read the mode of each GPU
  ansible.builtin.command: timeout 60 nvidia-smi --query-gpu=persistence_mode --format=csv,noheader
  register: persistence_modes
  changed_when: false
  check_mode: false

# A daemon-reload can cut running containers off from their GPUs, so it is never done idly.
- name: Restart the daemon
  ansible.builtin.systemd_service:
    name: nvidia-persistenced
    state: restarted
    enabled: "{{ persistence_enable or omit }}"
    daemon_reload: "{{ persistence_drop_in is changed or persistence_reload }}"
  when: persistence_drop_in is changed or persistence_modes.stdout_lines | unique != [persistence_mode]
