---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.repositories
      repositories_cuda_url: file:/srv/mirror/cuda
      repositories_cuda_key: "{{ lab_folder }}/vendor.asc"
      repositories_toolkit_url: file:/srv/mirror/toolkit
      repositories_toolkit_key: "{{ lab_folder }}/vendor.asc"
      provisioner_defaults: {driver: {source: nvidia}}
