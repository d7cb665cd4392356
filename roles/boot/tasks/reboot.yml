---
- name: Stage the key that the command confirms at the console
  provisioner.gpu.mok_request:
    certificate: "{{ provisioner_plan.changes.reboot.enrolls }}"
  when: provisioner_plan.changes.reboot.enrolls != ""

- name: Record the faults of the GPUs that the reboot is to mend, or would hide
  provisioner.gpu.note_reboot:
    faults: "{{ provisioner_plan.changes.reboot.repairs }}"
    referrals: "{{ provisioner_plan.changes.reboot.referrals }}"
  when: provisioner_plan.changes.reboot.repairs | length + provisioner_plan.changes.reboot.referrals | length > 0

- name: Reboot, and wait for a new boot id
  provisioner.gpu.reboot:
    boot_id: "{{ provisioner_plan.changes.reboot.boot_id }}"
    timeout: "{{ provisioner_plan.changes.reboot.timeout }}"

- name: Wait for the services and the GPUs
  provisioner.gpu.settled_boot:
