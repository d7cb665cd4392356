---
- name: Merge, validate and restart
  merge_file:
    path: "{{ runtime_path }}"
    settings: "{{ runtime_settings }}"
    writer: actions.runtime.activate
    arguments:
      daemon: "{{ runtime_daemon }}"
