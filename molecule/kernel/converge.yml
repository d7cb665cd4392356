---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.kernel
      kernel_args: [hugepages=4]
      kernel_iommu: true
      provisioner_settings: {driver: {owner: operator}}
      provisioner_allow: reboot
