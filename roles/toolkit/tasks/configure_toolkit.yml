---
- name: Merge the settings
  merge_file:
    path: "{{ toolkit_path }}"
    settings: "{{ toolkit_settings }}"
