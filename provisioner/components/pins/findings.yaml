# model/explanations.py describes the fields. After a change, run `make generate`.

pins.missing:
  impact: at_risk
  fix: safe
  cause: >-
    Packages of the GPU stack are not held, so any upgrade can replace them.
  evidence: >-
    Run `apt-mark showhold` or `dnf versionlock list` on the node.
  meanwhile: >-
    Nothing, until an upgrade replaces the driver's libraries under the loaded module, or brings a
    kernel that has no module.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Keep patching jobs from lifting holds. With `drift.repair: safe`, `provisioner remediate` puts
    them back.

pins.unwanted:
  impact: drift
  fix: safe
  cause: >-
    The tool still holds packages that have left the GPU stack, or `pin` is now off.
  evidence: >-
    Run `apt-mark showhold` or `dnf versionlock list` on the node.
  meanwhile: >-
    Jobs are not affected, but those packages get no updates and old kernels are not cleaned away.
  cure: >-
    Run `provisioner apply --limit NODE`. It releases only the tool's own holds.
  prevention: >-
    Run `provisioner apply` after changing `pin` or the kernel.

pins.plugin:
  impact: at_risk
  fix: safe
  cause: >-
    dnf's versionlock plugin is absent or turned off, so nothing is held.
  evidence: >-
    Run `rpm -V python3-dnf-plugin-versionlock`, and read `/etc/dnf/plugins/versionlock.conf` and
    `/etc/dnf/dnf.conf`.
  meanwhile: >-
    Nothing, until `dnf upgrade` replaces the driver under running jobs.
  cure: >-
    Set `enabled = 1` in the first file, and remove `plugins=0` from the second. If files of the
    package are missing, reinstall it. Then run `provisioner apply --limit NODE`.
  prevention: >-
    Include the plugin in the node's image, and leave dnf's plugins on.
