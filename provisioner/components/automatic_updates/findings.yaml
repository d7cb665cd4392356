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

pins.automatic_reboot:
  impact: drift
  fix: by hand
  cause: >-
    unattended-upgrades is set to reboot the node, and the guard that comes with the planned holds
    turns that off.
  evidence: >-
    Run `apt-config dump Unattended-Upgrade::Automatic-Reboot` on the node.
  meanwhile: >-
    The node can reboot by itself, under jobs and outside the budget.
  cure: >-
    Run `provisioner apply --limit NODE`. To keep the automatic reboot, first set it in a file that
    sorts after `99provisioner`.
  prevention: >-
    Take updates with `provisioner apply --update`, which reboots within the budget.
