# model/explanations.py describes the fields. After a change, run `make generate`.

pins.guard:
  impact: at_risk
  fix: safe
  cause: >-
    A file that keeps unattended-upgrades or needrestart away from the GPU stack was changed or
    removed.
  evidence: >-
    Read `/etc/apt/apt.conf.d/99provisioner` and `/etc/needrestart/conf.d/provisioner.conf` on the
    node.
  meanwhile: >-
    Nothing, until an update of a library restarts Fabric Manager or another GPU service under
    running jobs.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Put the site's own settings in other files, and keep tools from emptying the two folders.
