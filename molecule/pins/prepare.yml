---
- name: Install the driver
  ansible.builtin.import_playbook: ../shared/driver.yml

- name: Leave the driver with no holds, beside a hold of someone else's
  hosts: gpu
  become: true
  gather_facts: false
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
