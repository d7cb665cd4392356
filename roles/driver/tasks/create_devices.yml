---
- name: Install the script that loads nvidia_uvm and makes the device nodes
  provisioner.gpu.managed_file:
    path: /usr/local/sbin/provisioner-nvidia-devices
    template: provisioner-nvidia-devices.sh.j2
    mode: "0755"
  register: driver_devices_script

- name: Run it now
  provisioner.gpu.device_nodes:
    script: /usr/local/sbin/provisioner-nvidia-devices
    need_links: "{{ provisioner_plan.changes.create_devices.need_links }}"
    force: "{{ driver_devices_script is changed }}"

- name: Install the unit that runs it
  provisioner.gpu.managed_file:
    path: /etc/systemd/system/provisioner-nvidia-devices.service
    template: provisioner-nvidia-devices.service.j2

- name: Start the unit at every boot
  provisioner.gpu.enabled_unit:
    unit: provisioner-nvidia-devices.service
