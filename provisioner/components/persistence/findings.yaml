# model/explanations.py describes the fields. After a change, run `make generate`.

persistence.off:
  impact: drift
  fix: restart
  cause: >-
    Persistence mode is off on some GPUs, although `persistence` is on.
  evidence: >-
    Run `nvidia-smi --query-gpu=persistence_mode --format=csv` and `systemctl status
    nvidia-persistenced`.
  meanwhile: >-
    Jobs run, but a program that opens an idle GPU waits while the driver initialises it.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`. If the unit is masked, run `sudo systemctl
    unmask nvidia-persistenced` first.
  prevention: >-
    Leave the tool's drop-in for `nvidia-persistenced` in place: Ubuntu's own unit turns the mode
    off.

persistence.on:
  impact: drift
  fix: restart
  cause: >-
    Persistence mode is on, although `persistence` is off.
  evidence: >-
    Run `nvidia-smi --query-gpu=persistence_mode --format=csv` and `systemctl cat
    nvidia-persistenced`.
  meanwhile: >-
    Jobs run, but the GPUs are held open, which keeps them from being bound to another driver.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Remove `nvidia-smi -pm 1` from boot scripts and job prologues.

persistence.next_boot:
  impact: at_risk
  fix: safe
  cause: >-
    Persistence mode is on, but the drop-in that turns it on at the daemon's next start is gone.
  evidence: >-
    `systemctl cat nvidia-persistenced` shows `--no-persistence-mode` and no drop-in.
  meanwhile: >-
    Nothing, until the daemon or the node restarts and GPU programs start slowly.
  cure: >-
    Run `provisioner apply --limit NODE`, which writes the drop-in without a restart.
  prevention: >-
    Keep other tools from clearing `/etc/systemd/system/nvidia-persistenced.service.d`.

persistence.not_durable:
  impact: at_risk
  fix: none
  cause: >-
    Persistence mode is on, but not through its daemon. This is a warning.
  evidence: >-
    Run `systemctl status nvidia-persistenced` and `systemctl cat nvidia-persistenced`.
  meanwhile: >-
    Nothing, until a reboot loses the mode and GPU programs start slowly.
  cure: >-
    While the GPUs are idle, run `sudo nvidia-smi -pm 0` on the node, then `provisioner apply
    --limit NODE --allow restart`.
  prevention: >-
    Let the daemon set the mode, rather than `nvidia-smi -pm 1`.
