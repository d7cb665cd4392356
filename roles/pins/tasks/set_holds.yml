---
- name: Set the holds
  on_node:
    call: actions.pins.converge
    arguments:
      held: "{{ pins_hold }}"
      released: "{{ pins_release }}"
