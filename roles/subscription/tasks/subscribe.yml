---
- name: Register, enable the repositories and refresh
  on_node:
    call: actions.subscription.converge
    arguments:
      release: "{{ subscription_release }}"
    credentials: true
    network: true
