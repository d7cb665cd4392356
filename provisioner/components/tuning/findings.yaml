# model/explanations.py describes the fields. After a change, run `make generate`.

tuning.power_limit:
  impact: drift
  fix: safe
  cause: >-
    A GPU's power limit differs from `tuning.power_limit`, or is still ours after that setting was
    removed.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,power.limit --format=csv` on the node.
  meanwhile: >-
    Jobs run, either slower or at more power than the inventory says.
  cure: >-
    Run `provisioner apply --limit NODE`. To lower the limit while jobs run takes `--allow restart`,
    and a drain or `--ignore-busy`.
  prevention: >-
    Remove `nvidia-smi -pl` from job prologues and other tools.

tuning.compute_mode:
  impact: drift
  fix: restart
  cause: >-
    A GPU's compute mode differs from `tuning.compute_mode`, or is still ours after that setting was
    removed.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,compute_mode --format=csv` on the node.
  meanwhile: >-
    Processes can share a GPU that should be exclusive, or the other way round. In the mode
    Prohibited, CUDA refuses the GPU.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Remove `nvidia-smi -c` from job prologues and epilogues.

tuning.ecc:
  impact: drift
  fix: safe
  cause: >-
    The ECC mode that a GPU will have after a reboot differs from `tuning.ecc`, or is still ours
    after that setting was removed.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,ecc.mode.current,ecc.mode.pending --format=csv` on the node.
  meanwhile: >-
    Jobs run. Without ECC, an error in memory goes unnoticed.
  cure: >-
    Run `provisioner apply --limit NODE`, which sets the mode for the next reboot. `--allow reboot`
    also makes that reboot.
  prevention: >-
    Change the mode in the inventory, and not with `nvidia-smi -e`.

tuning.ecc_pending:
  impact: drift
  fix: reboot
  cause: >-
    The ECC mode has been set, and takes effect at the next reboot.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,ecc.mode.current,ecc.mode.pending --format=csv` on the node.
  meanwhile: >-
    Jobs run in the old mode.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Allow the reboot in the run that changes `tuning.ecc`.

tuning.next_boot:
  impact: at_risk
  fix: safe
  cause: >-
    The GPUs have their power limit and compute mode, and a reboot would lose them.
  evidence: >-
    Run `systemctl is-enabled provisioner-gpu-tuning` and read
    `/usr/local/sbin/provisioner-gpu-tuning`.
  meanwhile: >-
    Nothing, until a reboot brings back the GPUs' defaults.
  cure: >-
    Run `provisioner apply --limit NODE`. If the unit is masked, unmask it first.
  prevention: >-
    Keep other tools from disabling or editing `provisioner-gpu-tuning.service` and its script.

tuning.left_over:
  impact: drift
  fix: safe
  cause: >-
    Our record or boot unit still has a setting that no longer applies to a GPU.
  evidence: >-
    Read `/var/lib/provisioner/gpu-tuning.json` on the node.
  meanwhile: >-
    The next boot may set the old value again.
  cure: >-
    Run `provisioner apply --limit NODE`, which changes no GPU.
  prevention: >-
    Run `apply` after removing a setting.

tuning.unsupported:
  impact: drift
  fix: by hand
  cause: >-
    A GPU cannot take a value under `tuning`. That setting is then made on none of the node's GPUs.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,power.min_limit,power.max_limit,ecc.mode.current --format=csv`
    on the node.
  meanwhile: >-
    Jobs run with the values that the GPUs have.
  cure: >-
    Correct the value in the inventory, and run `provisioner plan --limit NODE`.
  prevention: >-
    Give each model of GPU a group with its own `tuning`.

tuning.needs_persistence:
  impact: drift
  fix: by hand
  cause: >-
    A power limit or an exclusive compute mode is wanted, and persistence mode is off. The driver
    then drops both whenever a GPU's last client ends.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,persistence_mode --format=csv` on the node.
  meanwhile: >-
    Jobs run with the GPUs' defaults.
  cure: >-
    Set `persistence: true`, and run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Keep nvidia-persistenced running.

tuning.contested:
  impact: at_risk
  fix: by hand
  cause: >-
    Another unit, rule or script sets a value at boot that provisioner sets too. This is a warning.
  evidence: >-
    Read the file that the finding names.
  meanwhile: >-
    After a reboot, the GPUs have the value of whichever ran last.
  cure: >-
    Remove `nvidia-smi -pl` or `nvidia-smi -c` from that file.
  prevention: >-
    Keep each setting in one place.

tuning.unread:
  impact: at_risk
  fix: by hand
  cause: >-
    nvidia-smi lists a GPU, but does not tell its settings.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,power.limit,compute_mode,ecc.mode.pending --format=csv` on the
    node.
  meanwhile: >-
    The settings are not checked or changed.
  cure: >-
    Mend what nvidia-smi reports, and run `provisioner check --limit NODE`.
  prevention: >-
    Watch the GPU's health, since a failing one often answers only in part.
