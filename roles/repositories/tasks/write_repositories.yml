---
- name: Write the sources and their keys
  on_node:
    call: actions.repositories.write
    arguments:
      sources: "{{ repositories_sources }}"
    network: true
