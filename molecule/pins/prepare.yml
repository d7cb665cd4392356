---
- name: Install a driver with no holds, beside a hold of someone else's
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.driver
      driver_version: "580"
      provisioner_allow: reboot
  tasks:
    - name: Hold sudo
      ansible.builtin.raw: |
        set -e
        if command -v dnf; then
          dnf -qy install python3-dnf-plugin-versionlock
          echo 'sudo-0:1-1.*' > /etc/dnf/plugins/versionlock.list
        else
          apt-mark hold sudo
        fi
      changed_when: true

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
