---
# ansible-playbook -i hosts provisioner.gpu.check
- name: Fail the GPU nodes that do not match their settings, and change nothing
  hosts: "{{ provisioner_hosts | default('gpu') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Probe the node, and plan its changes
      provisioner.gpu.plan:
        role: node
      register: provisioner_plan

    - name: Fail if any change is due
      ansible.builtin.fail:
        msg: "{{ provisioner_plan.summaries + provisioner_plan.later }}"
      when: provisioner_plan.changes | length > 0
