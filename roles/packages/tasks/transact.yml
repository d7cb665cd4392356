---
- name: Run the transaction
  on_node:
    call: actions.packages.transact
    arguments:
      wish: "{{ packages_request }}"
      expect: "{{ packages_operations }}"
      hold: "{{ packages_hold }}"
      owes_reboot: "{{ packages_owes_reboot }}"
    network: true
