---
- name: Write the domain's node list, and enable and start the daemon
  provisioner.gpu.imex_service:
    nodes: "{{ provisioner_plan.changes.run_imex.nodes }}"
    settings: "{{ provisioner_plan.changes.run_imex.settings }}"
    daemon: "{{ provisioner_plan.changes.run_imex.daemon }}"
    unmask: "{{ provisioner_plan.changes.run_imex.unmask }}"
