---
# ansible-playbook -i hosts provisioner.gpu.apply -e provisioner_allow=reboot
- name: Converge the GPU nodes, and stop at the first that fails
  hosts: "{{ provisioner_hosts | default('gpu') }}"
  serial: "{{ provisioner_serial | default(1) }}"
  max_fail_percentage: 0
  become: true
  gather_facts: false
  roles:
    - provisioner.gpu.node
