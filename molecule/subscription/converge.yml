---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.subscription
      subscription_org: "1234"
      subscription_activation_key: "{{ lookup('ansible.builtin.file', lab_folder ~ '/activation_key') }}"
      provisioner_defaults: {}
