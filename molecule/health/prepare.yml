---
- name: Install the driver
  ansible.builtin.import_playbook: ../shared/driver.yml

- name: Give two GPUs a fault
  hosts: gpu
  become: true
  gather_facts: false
  tasks:
    - name: Give GPU 1 a memory error, and GPU 2 an Xid that is logged again at a reset
      ansible.builtin.raw: >-
        nvidia-smi -i 1 -pm 1 &&
        nvidia-smi -i 1 -pl 250 &&
        /opt/lab/inject_fault.py ecc --gpu 1 &&
        /opt/lab/inject_fault.py xid 119 --gpu 2 --until service
      changed_when: true

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
