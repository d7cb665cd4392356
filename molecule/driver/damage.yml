---
- name: Damage the driver, so that the role has more to do than install it
  hosts: gpu
  become: true
  gather_facts: false
  tasks:
    - name: Delete the module, and unload nvidia_uvm
      ansible.builtin.raw: |
        set -e
        find /lib/modules/ -name nvidia.ko -delete
        rm -r /sys/module/nvidia_uvm /dev/nvidia-uvm*
      changed_when: true
