---
- name: Install or create the key
  on_node:
    call: actions.signing.converge
    arguments:
      certificate: "{{ signing_certificate }}"
    signing_key: true
