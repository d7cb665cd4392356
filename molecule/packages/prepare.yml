---
- name: Leave the toolkit as a transaction that was cut off would
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.toolkit
  tasks:
    - name: Mark one package as unpacked, and not configured
      ansible.builtin.raw: |
        set -e
        sed -i '/^Package: libnvidia-container1$/,/^$/ s/^Status: .*/Status: install ok unpacked/' \
          /var/lib/dpkg/status
      changed_when: true

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
