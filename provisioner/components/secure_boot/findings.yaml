# model/explanations.py describes the fields. After a change, run `make generate`.

secure_boot.tools:
  impact: drift
  fix: safe
  cause: >-
    Secure Boot is on, and `mokutil` or `openssl` is missing, so keys cannot be checked or enrolled.
  evidence: >-
    Run `command -v mokutil openssl` on the node.
  meanwhile: >-
    A loaded driver is not affected.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Include both in the node's image.

secure_boot.no_key:
  impact: at_risk
  fix: safe
  cause: >-
    DKMS has no key to sign modules with, or its certificate cannot be read.
  evidence: >-
    Read `mok_certificate` in `/etc/dkms/framework.conf`, and look in `/var/lib/dkms` or
    `/var/lib/shim-signed/mok`.
  meanwhile: >-
    Secure Boot refuses any module that DKMS builds.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`, which creates a key and enrolls it. Restore
    an unreadable certificate, or move it aside, first.
  prevention: >-
    Give the fleet one key with `secure_boot.signing`.

secure_boot.fleet_key:
  impact: drift
  fix: safe
  cause: >-
    DKMS does not sign with the key in `secure_boot.signing`.
  evidence: >-
    Read `/etc/dkms/framework.conf` and the files in `/etc/dkms/framework.conf.d`.
  meanwhile: >-
    The loaded module is not affected, but the next one is signed with another key.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Change DKMS's key only through the inventory.

secure_boot.wrong_signer:
  impact: at_risk
  fix: safe
  cause: >-
    The module on disk is not signed with DKMS's key.
  evidence: >-
    Run `modinfo -F signer nvidia` and `modinfo -F sig_key nvidia` on the node.
  meanwhile: >-
    A loaded module goes on working. The next boot refuses the one on disk, unless its own signer is
    trusted.
  cure: >-
    Run `provisioner apply --limit NODE`, which builds and signs the module again.
  prevention: >-
    Run `provisioner apply` after any change of the signing key.

secure_boot.not_enrolled:
  impact: at_risk
  fix: reboot
  cause: >-
    The firmware does not trust the key that signs the modules.
  evidence: >-
    Run `mokutil --test-key CERTIFICATE` and `mokutil --list-enrolled` on the node.
  meanwhile: >-
    No module that is signed with this key can load. One that is already loaded goes on working.
  cure: >-
    With `secure_boot.console`, run `provisioner apply --limit NODE --allow reboot`. With only
    `secure_boot.mok_password`, run `provisioner apply --limit NODE` to stage the key, then confirm
    it at the console.
  prevention: >-
    Enroll the fleet's key when a node is first set up, and again after its firmware is reset.

secure_boot.pending:
  impact: at_risk
  fix: by hand
  cause: >-
    The key is staged, and waits for a person at the console.
  evidence: >-
    `sudo mokutil --list-new` shows the request.
  meanwhile: >-
    No module that is signed with this key can load yet. A reboot that nobody attends drops the
    request.
  cure: >-
    Run `sudo systemctl reboot` with the console open, choose Enroll MOK and give
    `secure_boot.mok_password`. Then run `provisioner apply --limit NODE`.
  prevention: >-
    Set `secure_boot.console`, so that the tool confirms the key itself.

secure_boot.foreign_request:
  impact: drift
  fix: by hand
  cause: >-
    A key waits for enrollment, and a reboot from here would drop or confirm it unseen.
  evidence: >-
    `sudo mokutil --list-new` shows the request.
  meanwhile: >-
    Jobs are not affected, but changes that need a reboot wait.
  cure: >-
    Enroll the key at the console, or run `sudo mokutil --revoke-import`. Then run `provisioner
    apply --limit NODE --allow reboot`.
  prevention: >-
    Finish each enrollment in the maintenance that staged it.

secure_boot.blocked:
  impact: at_risk
  fix: by hand
  cause: >-
    The firmware forbids the signing key.
  evidence: >-
    Run `mokutil --test-key CERTIFICATE`, `mokutil --dbx` and `mokutil --list-enrolled --mokx` on
    the node.
  meanwhile: >-
    No module that is signed with this key can load, and the key cannot be enrolled.
  cure: >-
    Give `secure_boot.signing` another key, then run `provisioner apply --limit NODE --allow
    reboot`.
  prevention: >-
    Move the fleet to a new key before revoking the old one.

secure_boot.next_build:
  impact: at_risk
  fix: none
  cause: >-
    The module loads, but DKMS would sign the next one with a key that is not trusted. This is a
    warning.
  evidence: >-
    Compare `modinfo -F signer nvidia` with DKMS's certificate, and run `mokutil --test-key
    CERTIFICATE`.
  meanwhile: >-
    Nothing, until a new kernel or driver makes DKMS build a module that Secure Boot refuses.
  cure: >-
    Set `secure_boot.signing` to a key that is enrolled, then run `provisioner apply --limit NODE`.
  prevention: >-
    Give the fleet one key with `secure_boot.signing`.
