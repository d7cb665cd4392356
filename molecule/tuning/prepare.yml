---
- name: Install the driver
  ansible.builtin.import_playbook: ../shared/driver.yml

- name: Turn persistence mode on
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.persistence
      provisioner_allow: restart

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
