---
# What `provisioner apply` and `check` do for an Ubuntu node, as an ordinary playbook.
- name: Prepare GPU nodes
  hosts: all
  become: true
  gather_facts: false
  vars_files: [questions.yml]
  vars:
    driver:
      - nvidia-headless-no-dkms-580-server-open
      - nvidia-utils-580-server
      - libnvidia-encode-580-server
      - linux-modules-nvidia-580-server-open-{{ kernel.stdout }}
    toolkit:
      - nvidia-container-toolkit
      - nvidia-container-toolkit-base
      - libnvidia-container-tools
      - libnvidia-container1
  tasks:
    - name: Read the running kernel
      ansible.builtin.command: cat /proc/sys/kernel/osrelease
      register: kernel
      changed_when: false
      check_mode: false
    - name: Find the GPUs
      ansible.builtin.shell: grep -l 0x10de /sys/bus/pci/devices/*/vendor
      changed_when: false
      check_mode: false
    - name: Install the repository's key
      ansible.builtin.copy:
        src: /srv/mirror/toolkit/gpgkey
        remote_src: true
        dest: /etc/apt/keyrings/toolkit.asc
        mode: "0644"
    - name: Add the repository
      ansible.builtin.copy:
        content: "deb [signed-by=/etc/apt/keyrings/toolkit.asc] file:/srv/mirror/toolkit/stable/deb/$(ARCH) /\n"
        dest: /etc/apt/sources.list.d/toolkit.list
        mode: "0644"
    - name: Turn on the restricted component
      ansible.builtin.replace:
        path: /etc/apt/sources.list.d/ubuntu.sources
        regexp: "^Components: .*"
        replace: "Components: main restricted"
    - name: Blacklist nouveau
      ansible.builtin.copy:
        content: "blacklist nouveau\n"
        dest: /etc/modprobe.d/nouveau.conf
        mode: "0644"
    - name: List the packages
      ansible.builtin.command: dpkg-query -W {{ (driver + toolkit) | join(' ') }}
      register: packages
      changed_when: false
      failed_when: false
      check_mode: false
    # Lab nodes lack python3-apt, which the apt module needs.
    - name: Install the packages
      ansible.builtin.shell: apt-get update && apt-get -y install {{ (driver + toolkit) | join(' ') }}
      when: packages.rc != 0
      register: installed
    - name: Hold the packages
      ansible.builtin.dpkg_selections:
        name: "{{ item }}"
        selection: hold
      loop: "{{ driver + toolkit + ['linux-image-generic'] }}"
    - name: Make the folder for the drop-in
      ansible.builtin.file:
        path: /etc/systemd/system/nvidia-persistenced.service.d
        state: directory
        mode: "0755"
    - name: Turn persistence on
      ansible.builtin.copy:
        content: "[Service]\nExecStart=\nExecStart=/usr/bin/nvidia-persistenced --persistence-mode\n"
        dest: /etc/systemd/system/nvidia-persistenced.service.d/on.conf
        mode: "0644"
    - name: Read containerd's configuration
      ansible.builtin.command: containerd config dump
      register: containerd
      changed_when: false
      check_mode: false
    - name: Add the nvidia runtime
      ansible.builtin.command: nvidia-ctk runtime configure --runtime=containerd
      when: "'runtimes.nvidia]' not in containerd.stdout"
    - name: Reboot
      ansible.builtin.reboot:
        reboot_command: systemctl reboot
        test_command: systemctl is-system-running --wait; nvidia-smi -L
      when: installed is changed
    - name: See that the services run
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        state: started
      loop: [nvidia-persistenced, containerd]
    - name: Ask the node
      ansible.builtin.shell: "{{ item }}"
      changed_when: false
      check_mode: false
      loop: "{{ questions }}"
