health.ecc:
  impact: down
  fix: restart
  traits: [gpu_fault]
  cause: >-
    A GPU has had uncorrectable ECC errors since its last reset.
  evidence: >-
    Run `nvidia-smi -q -d ECC,ROW_REMAPPER`, and look for Xids 48, 94 and 95 in `journalctl -k -b`.
  meanwhile: >-
    Jobs that touched the bad memory have crashed, and further results cannot be trusted.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` for a reset, or `--allow reboot` where the
    finding asks for a reboot.
  prevention: >-
    Nothing prevents it. A GPU that keeps failing ends with `health.service`.

health.sram:
  impact: down
  fix: by hand
  traits: [gpu_fault]
  cause: >-
    A GPU's uncorrectable SRAM errors have passed the threshold at which NVIDIA replaces it.
  evidence: >-
    Run `nvidia-smi -q -d ECC`, and read `SRAM Threshold Exceeded`.
  meanwhile: >-
    The GPU answers, but its results cannot be trusted. The flag lasts for life.
  cure: >-
    Take the node out of service, run `sudo nvidia-bug-report.sh`, and open a ticket with its file
    and the lines of `health.service`.
  prevention: >-
    Nothing prevents it. With `drift.quarantine`, no new work lands on the node.

health.remap_failure:
  impact: down
  fix: by hand
  traits: [gpu_fault]
  cause: >-
    A GPU can no longer replace bad rows of its memory.
  evidence: >-
    Run `nvidia-smi -q -d ROW_REMAPPER`, and read `Remapping Failure Occurred`.
  meanwhile: >-
    The GPU answers, and corrupts or crashes the jobs that reach the bad memory.
  cure: >-
    Take the node out of service, run `sudo nvidia-bug-report.sh`, and open a ticket with its file
    and the lines of `health.service`.
  prevention: >-
    Nothing prevents it. With `drift.quarantine`, no new work lands on the node.

health.remap_pending:
  impact: at_risk
  fix: restart
  traits: [gpu_fault]
  cause: >-
    A GPU has found a bad row of memory, and replaces it only at its next reset.
  evidence: >-
    Run `nvidia-smi -q -d ROW_REMAPPER`, and read `Pending`.
  meanwhile: >-
    Jobs run, but can meet the same error again.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` for a reset, or `--allow reboot` where the
    finding asks for a reboot.
  prevention: >-
    With `drift.repair: restart`, `remediate` resets the GPU in the next window.

health.retired_pages:
  impact: at_risk
  fix: restart
  traits: [gpu_fault]
  cause: >-
    A GPU from before Ampere has a bad page that waits to be retired, or has retired nearly as many
    as it can.
  evidence: >-
    Run `nvidia-smi -q -d PAGE_RETIREMENT`.
  meanwhile: >-
    Jobs run, but can meet the same error again.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` for a reset, or `--allow reboot` where the
    finding asks for a reboot. A GPU with too many retired pages needs service.
  prevention: >-
    With `drift.repair: restart`, `remediate` resets the GPU in the next window.

health.repair_pending:
  impact: at_risk
  fix: restart
  traits: [gpu_fault]
  cause: >-
    A GPU waits for a reset to swap a faulty memory channel or TPC for a spare.
  evidence: >-
    Run `nvidia-smi -q -d ECC`, and read `Channel Repair Pending` and `TPC Repair Pending`.
  meanwhile: >-
    Jobs run, but can meet the same error again.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` for a reset, or `--allow reboot` where the
    finding asks for a reboot.
  prevention: >-
    With `drift.repair: restart`, `remediate` resets the GPU in the next window.

health.recovery:
  impact: down
  fix: restart
  traits: [gpu_fault]
  cause: >-
    The driver asks for a GPU to be reset or recovered, or for the node to be rebooted.
  evidence: >-
    Run `nvidia-smi -q | grep -i -e recovery -e reset`. The Xid before the last Xid 154 is the
    cause.
  meanwhile: >-
    New work fails on that GPU. After `Drain and Reset`, running work may finish.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` for a reset, or `--allow reboot` where the
    finding asks for a reboot.
  prevention: >-
    Nothing prevents it. A GPU that keeps failing ends with `health.service`.

health.slowdown:
  impact: at_risk
  fix: by hand
  traits: [gpu_fault]
  cause: >-
    The hardware is slowing a GPU down, for heat or for want of power.
  evidence: >-
    Run `nvidia-smi -q -d PERFORMANCE,TEMPERATURE`, and `ipmitool sel list`.
  meanwhile: >-
    The GPU runs at half its speed or less, and holds back every job that spans it.
  cure: >-
    Mend what `ipmitool sdr elist` shows to be wrong with the fans or the power supplies. The
    finding goes as soon as the slowdown does.
  prevention: >-
    Watch the BMC's sensors, and keep the supplies redundant.

health.inforom:
  impact: at_risk
  fix: by hand
  traits: [gpu_fault]
  cause: >-
    A GPU's infoROM is corrupt.
  evidence: >-
    Run `nvidia-smi`, and read the warning below its table.
  meanwhile: >-
    Jobs run, but the GPU may not remember its bad memory, or its ECC mode.
  cure: >-
    Run `sudo nvidia-bug-report.sh`, and ask the vendor to reflash or replace the GPU, with that
    file and the lines of `health.service`.
  prevention: >-
    Do not cut the power while a GPU's firmware is being written.

health.sensor:
  impact: at_risk
  fix: by hand
  traits: [gpu_fault]
  cause: >-
    `nvidia-smi` shows `ERR!` in place of a GPU's fan speed or temperature.
  evidence: >-
    Run `nvidia-smi`, and `journalctl -k -b | grep NVRM`.
  meanwhile: >-
    The GPU answers, but may overheat, or be about to stop.
  cure: >-
    Drain the node, check the card's fan and power cables, and run `ipmitool chassis power cycle`.
  prevention: >-
    If a model shows this while it is healthy, name this id in `health.ignore`.

health.nvlink:
  impact: down
  fix: restart
  traits: [gpu_fault]
  cause: >-
    A GPU has fewer active NVLinks than `gpus.nvlinks`, or none to its NVSwitches.
  evidence: >-
    Run `nvidia-smi nvlink -s`, and look for Xids 74 and 144 to 150 in `journalctl -k -b`.
  meanwhile: >-
    Jobs that span GPUs fail, or are slow.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` for a reset, or `--allow reboot` where the
    finding asks for a reboot. Only a node with NVSwitches is repaired. Elsewhere, check the bridges
    or the cables.
  prevention: >-
    Set `gpus.nvlinks` for each kind of node, and not for a mixed fleet.

health.fabric:
  impact: down
  fix: by hand
  traits: [gpu_fault]
  cause: >-
    A GPU reports that its NVLink fabric is unhealthy or degraded, or that it has not joined it.
  evidence: >-
    Run `nvidia-smi -q | grep -A12 Fabric`.
  meanwhile: >-
    Jobs that span GPUs fail or are slow. Outside the fabric, CUDA fails with error 802.
  cure: >-
    Run `systemctl status nvidia-fabricmanager` where the switches are: on a virtual machine's host,
    or with the tools of the rack's switch trays.
  prevention: >-
    Update the switch trays and the nodes of a rack together.

health.pcie:
  impact: at_risk
  fix: by hand
  traits: [gpu_fault]
  cause: >-
    A GPU's PCIe link is narrower than `gpus.pcie_width`.
  evidence: >-
    Run `nvidia-smi -q | grep -A2 'Link Width'` while the GPU works.
  meanwhile: >-
    Copies between the host and that GPU are slow.
  cure: >-
    Drain the node, run `sudo systemctl poweroff`, and reseat the card and its riser.
  prevention: >-
    Set `gpus.pcie_width` to what the slots give, which in a cloud is often 8.

health.xid:
  impact: down
  fix: restart
  traits: [gpu_fault]
  cause: >-
    The driver has logged an Xid that tells of a fault in a GPU.
  evidence: >-
    Run `journalctl -k -b | grep Xid`. docs/health.md has the table of Xids.
  meanwhile: >-
    Jobs on that GPU have crashed, and new ones fail or cannot be trusted.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` for a reset, or `--allow reboot` where the
    finding asks for a reboot. After a reset by hand, run `provisioner acknowledge`.
  prevention: >-
    Name an Xid in `health.ignore_xids` if it does no harm at your site.

health.sxid:
  impact: down
  fix: restart
  traits: [gpu_fault]
  cause: >-
    An NVSwitch has logged a fatal SXid.
  evidence: >-
    Run `journalctl -k -b | grep SXid`, and read Fabric Manager's log.
  meanwhile: >-
    Jobs that span the node's GPUs have crashed, and new ones fail.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` for a reset, or `--allow reboot` where the
    finding asks for a reboot. After a reset by hand, run `provisioner acknowledge`.
  prevention: >-
    Nothing prevents it. A switch that keeps failing ends with `health.service`.

health.service:
  impact: down
  fix: by hand
  traits: [gpu_fault, needs_service]
  cause: >-
    A GPU has a fault that no reset or reboot mends, or that keeps coming back.
  evidence: >-
    The finding has what a vendor's ticket needs, and `provisioner history` has each repair.
  meanwhile: >-
    Nothing more is tried on that GPU. The finding stays, even if a reboot hides the fault.
  cure: >-
    Open the ticket. Once the hardware is mended, run `provisioner acknowledge --limit NODE --reason
    TEXT`.
  prevention: >-
    Give the node `out_of_service` while it waits, so that it counts against no budget.

health.reset_unfinished:
  impact: at_risk
  fix: restart
  cause: >-
    A reset was cut off after it had stopped NVIDIA's daemons.
  evidence: >-
    The finding names the units. Run `systemctl status` on them.
  meanwhile: >-
    Persistence mode, the fabric or DCGM's metrics may be missing.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    A reset outlives its SSH connection, so only killing its process on the node does this.

health.application:
  impact: drift
  fix: none
  cause: >-
    An Xid has ended a program within the last day. This is only ever a warning.
  evidence: >-
    Run `journalctl -k -b | grep Xid`, which names the process.
  meanwhile: >-
    That program has failed. The GPU goes on working for others.
  cure: >-
    Tell the job's owner, who can find the bug with `compute-sanitizer`. If sound programs fail on
    one GPU only, run `dcgmi diag` there.
  prevention: >-
    Name the Xid in `health.ignore_xids`, or this id in `health.ignore`.

health.unknown_xid:
  impact: at_risk
  fix: none
  cause: >-
    The driver has logged an Xid that this release cannot class. This is only ever a warning.
  evidence: >-
    Run `journalctl -k -b | grep Xid`.
  meanwhile: >-
    If the GPU needs a repair, drivers from 570 on also ask for it, which gives `health.recovery`.
  cure: >-
    Look it up in NVIDIA's catalogue of Xids, then run `provisioner acknowledge`.
  prevention: >-
    Name it in `health.ignore_xids` if it does no harm at your site.

health.unread:
  impact: at_risk
  fix: by hand
  cause: >-
    A reading of the GPUs' health has failed.
  evidence: >-
    Run `nvidia-smi -q -x` and `dmesg` on the node, as root.
  meanwhile: >-
    A fault would go unseen, so the node counts as not assessed.
  cure: >-
    Mend what the finding names, and run `provisioner check --limit NODE` again.
  prevention: >-
    Where the reading can never be had, as in a container that may not read the kernel's log, name
    this id in `health.ignore`.

health.partly_read:
  impact: at_risk
  fix: none
  cause: >-
    Some of the GPUs' health cannot be read on this node, as under MIG. This is only ever a warning.
  evidence: >-
    The finding says what is hidden, and why.
  meanwhile: >-
    A fault in what is hidden goes unseen, unless it also logs an Xid.
  cure: >-
    Nothing is broken. Turn ECC on, or keep the kernel's log in the journal, if the finding names that.
  prevention: >-
    Name this id in `health.ignore` to silence it. A reading that fails is still an error.

health.odd_one_out:
  impact: at_risk
  fix: none
  cause: >-
    A GPU differs from its like in PCIe width, active NVLinks, VBIOS, ECC mode or power limit. Its
    like are the GPUs of the same model, in the selected nodes of the same build and groups.
  evidence: >-
    The summary has both values. Compare `nvidia-smi -q` and `nvidia-smi nvlink -s` on this node and
    on another.
  meanwhile: >-
    GPU work runs, but a job that spans GPUs goes at the pace of the slowest.
  cure: >-
    Reseat the card or its bridge, update the firmware, or set the ECC mode or the power limit. If
    the difference is meant, give the node a group of its own, or name this id in `health.ignore`.
  prevention: >-
    Declare `gpus.pcie_width` and `gpus.nvlinks`, and keep servers of different builds in different
    groups.
