---
- name: Install the fleet's key for DKMS, or create one
  provisioner.gpu.signing_key:
    certificate: "{{ provisioner_plan.changes.set_signing_key.certificate }}"
