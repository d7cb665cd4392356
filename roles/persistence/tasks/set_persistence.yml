---
- name: Override the command line
  on_node:
    call: actions.files.write
    arguments:
      path: /etc/systemd/system/nvidia-persistenced.service.d/zz-provisioner.conf
      text: |
        # Managed by provisioner.
        [Service]
        ExecStart=
        ExecStart={{ persistence_command }}
  register: persistence_drop_in

- name: Restart the daemon unless every GPU has the mode
  on_node:
    call: actions.persistence.restart
    arguments:
      mode: "{{ persistence_mode }}"
      enable: "{{ persistence_enable }}"
      reload: "{{ persistence_drop_in is changed or persistence_reload }}"
