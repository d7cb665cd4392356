---
- name: Write the sources and their keys
  provisioner.gpu.repository_files:
    sources: "{{ provisioner_plan.changes.write_repositories.sources }}"
