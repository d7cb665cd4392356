---
- name: Install the driver
  ansible.builtin.import_playbook: ../shared/driver.yml

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
