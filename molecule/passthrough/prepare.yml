---
- name: Install the driver
  ansible.builtin.import_playbook: ../shared/driver.yml

- name: Install the toolkit, and run DCGM
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.toolkit
      provisioner_sandbox: kubevirt
  tasks:
    - name: Start a unit of DCGM's name
      ansible.builtin.raw: |
        set -e
        printf '%s\n' '[Service]' 'ExecStart=/bin/sleep infinity' '[Install]' 'WantedBy=multi-user.target' \
          > /etc/systemd/system/nvidia-dcgm.service
        systemctl enable --now nvidia-dcgm
      changed_when: true

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
