---
- name: Stage the key
  on_node:
    call: actions.mok.stage
    arguments:
      certificate: "{{ mok_certificate }}"
    mok: true
