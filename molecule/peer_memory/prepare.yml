---
- name: Install the driver and then OFED, so that nvidia-peermem is a stub
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.driver
      driver_version: "580"
      driver_modules: dkms
      driver_options: {NVreg_RestrictProfilingToAdminUsers: 0}
      driver_extras: [graphics]
      provisioner_allow: reboot
  tasks:
    - name: Install OFED, and see that the module does not load
      ansible.builtin.raw: |
        set -e
        dpkg -i $(find /srv/mirror/ofed -name '*.deb')
        ! modprobe nvidia-peermem
      changed_when: true

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
