---
- name: Merge the settings
  merge_toml:
    path: "{{ toolkit_path }}"
    settings: "{{ toolkit_settings }}"
