---
- name: Leave a module that is signed by an untrusted key, and trust the fleet's key
  hosts: gpu
  become: true
  gather_facts: false
  vars:
    secure_boot_mok_password: one-time-password
  tasks:
    - name: Install a DKMS driver
      block:
        - name: Run the role driver
          ansible.builtin.include_role:
            name: provisioner.gpu.driver
          vars:
            driver_version: "580"
            driver_modules: dkms
      rescue:
        - name: Expect it to wait for a person
          ansible.builtin.assert:
            that: "'Choose Enroll MOK' in ansible_failed_result.msg"

    - name: Lose DKMS's private key
      ansible.builtin.raw: |
        set -e
        rm -f /var/lib/shim-signed/mok/MOK.priv /var/lib/dkms/mok.key
      changed_when: true

    - name: Have a new key made, and staged
      block:
        - name: Run the role secure_boot
          ansible.builtin.include_role:
            name: provisioner.gpu.secure_boot
      rescue:
        - name: Expect it to wait for a person
          ansible.builtin.assert:
            that: "'Choose Enroll MOK' in ansible_failed_result.msg"

    - name: Make the fleet's key
      ansible.builtin.command:
        cmd: openssl req -x509 -nodes -subj /CN=fleet -keyout fleet.key -outform DER -out fleet.der
        chdir: "{{ lab_folder }}"
      delegate_to: localhost
      become: false
      changed_when: true

    - name: Read its fingerprint, which is its name in the lab firmware's store
      ansible.builtin.stat:
        path: "{{ lab_folder }}/fleet.der"
        checksum_algorithm: sha1
      delegate_to: localhost
      become: false
      register: certificate

    - name: Make the store
      ansible.builtin.file:
        path: /var/lib/lab/mok/enrolled
        state: directory
        mode: "0755"

    - name: Put the certificate into it
      ansible.builtin.copy:
        src: "{{ lab_folder }}/fleet.der"
        dest: /var/lib/lab/mok/enrolled/{{ certificate.stat.checksum | regex_findall('..') | join(':') }}
        mode: "0644"

- name: Note the node's state
  ansible.builtin.import_playbook: ../shared/remember.yml
