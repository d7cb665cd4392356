---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.runtime
      runtime_kind: containerd
      provisioner_allow: restart
