---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.tuning
      tuning_power_limit: 250
      tuning_compute_mode: exclusive_process
      provisioner_allow: restart
