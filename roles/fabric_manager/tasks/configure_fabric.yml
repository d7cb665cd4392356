---
- name: Load the InfiniBand modules of NVLink 5 at boot
  provisioner.gpu.managed_file:
    path: /etc/modules-load.d/provisioner-fabric.conf
    template: modules-load.conf.j2
  when: provisioner_plan.changes.configure_fabric.nvlink5

- name: Make the socket's folder at boot
  provisioner.gpu.managed_file:
    path: /etc/tmpfiles.d/provisioner-fabric.conf
    template: tmpfiles.conf.j2
  when: provisioner_plan.changes.configure_fabric.socket_folder is truthy

- name: Stop Fabric Manager, edit its file, start it and wait for the fabric
  provisioner.gpu.fabric_manager:
    settings: "{{ provisioner_plan.changes.configure_fabric.settings }}"
    nvlink5: "{{ provisioner_plan.changes.configure_fabric.nvlink5 }}"
    start: "{{ provisioner_plan.changes.configure_fabric.start }}"
    reset: "{{ provisioner_plan.changes.configure_fabric.reset }}"

- name: Stop making the folder of a socket that has gone
  provisioner.gpu.managed_file:
    path: /etc/tmpfiles.d/provisioner-fabric.conf
    state: absent
  when: provisioner_plan.changes.configure_fabric.socket_folder == ""
