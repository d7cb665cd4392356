---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.passthrough
      provisioner_sandbox: kubevirt
      provisioner_allow: restart
