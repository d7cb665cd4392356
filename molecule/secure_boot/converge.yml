---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.secure_boot
      secure_boot_signing_certificate: "{{ lab_folder }}/fleet.der"
      secure_boot_signing_key: "{{ lookup('ansible.builtin.file', lab_folder ~ '/fleet.key') }}"
