---
- name: Undo what we did to IMEX's service
  provisioner.gpu.imex_undo:
    retire: "{{ provisioner_plan.changes.undo_imex.retire }}"
    disown: "{{ provisioner_plan.changes.undo_imex.disown }}"
