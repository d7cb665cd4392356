---
- name: Install and remove the packages in one transaction, and hold the stack
  provisioner.gpu.package_transaction:
    request: "{{ provisioner_plan.changes.transact.request }}"
    operations: "{{ provisioner_plan.changes.transact.operations }}"
    hold: "{{ provisioner_plan.changes.transact.hold }}"
    owes_reboot: "{{ provisioner_plan.changes.transact.owes_reboot }}"
    claims: "{{ provisioner_plan.changes.transact.claims }}"
    update: "{{ provisioner_plan.changes.transact.update_note | default({}, true) }}"
