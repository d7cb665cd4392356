---
# An image for AWX, with this checkout's collection in it: ansible-builder build -t provisioner-ee
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19.0,<2.23.0
  ansible_runner:
    package_pip: ansible-runner>=2.4,<3
  system:
    - openssh-clients
  galaxy:
    collections:
      - name: ./collection
        type: dir
additional_build_files:
  - {src: galaxy.yml, dest: collection}
  - {src: README.md, dest: collection}
  - {src: requirements.txt, dest: collection}
  - {src: meta, dest: collection/meta}
  - {src: playbooks, dest: collection/playbooks}
  - {src: plugins, dest: collection/plugins}
  - {src: provisioner, dest: collection/provisioner}
  - {src: roles, dest: collection/roles}
