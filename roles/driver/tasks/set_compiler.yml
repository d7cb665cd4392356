---
- name: Write the script that enables the kernel's compiler
  provisioner.gpu.managed_file:
    path: /etc/dkms/provisioner/compiler.sh
    template: compiler.sh.j2

- name: Have DKMS read that script before each build
  provisioner.gpu.managed_file:
    path: /etc/dkms/framework.conf.d/provisioner-compiler.conf
    template: compiler.conf.j2
