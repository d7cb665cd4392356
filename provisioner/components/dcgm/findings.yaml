# model/explanations.py describes the fields. After a change, run `make generate`.

dcgm.missing:
  impact: drift
  fix: safe
  cause: >-
    DCGM, its exporter, or its CUDA variant for this driver and these GPUs is not installed.
  evidence: >-
    Run `dpkg -l 'datacenter-gpu-manager*'` or `rpm -qa 'datacenter-gpu-manager*'` on the node.
  meanwhile: >-
    Jobs are not affected. Metrics are missing, or `dcgmi diag` cannot test the GPUs.
  cure: >-
    Run `provisioner apply --limit NODE`. While jobs have the GPUs, that takes `--allow restart`.
  prevention: >-
    Change the driver with `provisioner apply`, which changes the variant with it.

dcgm.unavailable:
  impact: drift
  fix: by hand
  cause: >-
    No repository has a package of DCGM that the node needs. Beside an installed DCGM, it must have
    that very version.
  evidence: >-
    Run `apt-cache madison PACKAGE` or `dnf list --showduplicates PACKAGE` on the node.
  meanwhile: >-
    The node's other repairs go on. Only if it is to change its driver's branch and then pass
    `health.diagnostics`, nothing on it is changed.
  cure: >-
    Add the packages that `provisioner mirror-list` names to your mirror, or upgrade the installed
    DCGM. Where NVIDIA has no exporter for the system, set `dcgm.exporter: false`.
  prevention: >-
    Mirror DCGM along with the rest of NVIDIA's CUDA repository, and keep its older versions.

dcgm.engine:
  impact: drift
  fix: safe
  cause: >-
    DCGM's host engine does not answer, or does not see every GPU.
  evidence: >-
    Run `dcgmi discovery -l` and `systemctl status nvidia-dcgm` on the node.
  meanwhile: >-
    Jobs run, but whatever asks DCGM gets no metrics or health of those GPUs.
  cure: >-
    Run `provisioner apply --limit NODE`. An engine that runs is restarted, which takes
    `--allow restart`. A masked unit is for you to unmask.
  prevention: >-
    With `drift.repair: safe`, `provisioner remediate` starts an engine that has ended.

dcgm.exporter:
  impact: drift
  fix: safe
  cause: >-
    DCGM's exporter serves no metrics of the GPUs on the node's loopback.
  evidence: >-
    Run `curl localhost:9400/metrics` on the node, and read `/var/log/dcgm-exporter.log`.
  meanwhile: >-
    Jobs run, but the node is missing from your dashboards and alerts.
  cure: >-
    Run `provisioner apply --limit NODE`. An exporter that runs is restarted, which takes
    `--allow restart`. If a pod exports the metrics already, set `dcgm.exporter: false`.
  prevention: >-
    Run one exporter on a node, and keep other programs off its port.

dcgm.next_boot:
  impact: at_risk
  fix: safe
  cause: >-
    DCGM's host engine or its exporter runs, but would not start at the next boot.
  evidence: >-
    Run `systemctl is-enabled nvidia-dcgm nvidia-dcgm-exporter` on the node.
  meanwhile: >-
    Nothing, until the node reboots.
  cure: >-
    Run `provisioner apply --limit NODE`. If it was started outside systemd, stop it first.
  prevention: >-
    Start DCGM through its units, and leave them enabled.

dcgm.unwanted:
  impact: drift
  fix: restart
  cause: >-
    The tool installed or enabled a part of DCGM that the node is no longer to have.
  evidence: >-
    Read `dcgm` and `installed_for` in `/var/lib/provisioner/journal.json` on the node.
  meanwhile: >-
    Jobs are not affected.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`. It undoes only the tool's own work.
  prevention: >-
    Run `provisioner apply` after changing `dcgm`.

dcgm.repository:
  impact: at_risk
  fix: by hand
  cause: >-
    NVIDIA's repository is there for DCGM, beside a driver that someone else installed and that
    nothing holds.
  evidence: >-
    Run `apt list --upgradable` or `dnf check-update` on the node, and look for the driver.
  meanwhile: >-
    Nothing, until an upgrade takes a driver package from that repository. New GPU jobs then fail.
  cure: >-
    Set `pin: true` and apply, or hold the driver's packages by hand.
  prevention: >-
    Give `repositories.cuda` a mirror that has only DCGM's packages, and keep the driver held.
