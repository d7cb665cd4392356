---
- name: Converge
  hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.site
      site_checks:
        scratch:
          command: [mountpoint, -q, /scratch]
          role: ../../inventories/roles/scratch
          vars: {scratch_source: tmpfs, scratch_type: tmpfs, scratch_options: size=8m}
          disruption: restart
      site_packages: [infiniband-diags]
      provisioner_allow: restart
