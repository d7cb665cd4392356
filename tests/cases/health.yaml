# The GPUs' health. test_cases.py describes the format, and test_health_*.py have further cases.

uncorrectable ECC errors:
  probe: &ecc
    health: {smi: {gpus: {"0000:27:00.0": {ecc_errors/volatile/dram_uncorrectable: "2"}}}}
  findings:
    health.ecc:
      {impact: down, fix: restart, gpus: ["0000:27:00.0"], says: [serial 1650000000002, a reset is needed]}
  changes: [reset_gpus]

health is turned off:
  settings: {health: {enabled: false}}
  probe: *ecc
  findings: {}

a failed remap is for the vendor:
  probe: {health: {smi: {gpus: {"0000:17:00.0": {remapped_rows/remapped_row_failure: "Yes"}}}}}
  findings:
    health.remap_failure: {impact: down, fix: null, gpus: ["0000:17:00.0"], says: [replace]}
    health.service: {impact: down, says: [serial 1650000000001, nvidia-bug-report.sh]}

nearly every spare page is used:
  probe:
    health:
      smi:
        gpus:
          "0000:17:00.0":
            retired_pages/multiple_single_bit_retirement/retired_count: "55"
            retired_pages/double_bit_retirement/retired_count: "5"
  findings: {health.retired_pages: {impact: at_risk, fix: null}, health.service: {impact: at_risk}}

some retired pages are normal:
  probe:
    health: {smi: {gpus: {"0000:17:00.0": {retired_pages/double_bit_retirement/retired_count: "9"}}}}
  findings: {}

the driver asks for a reboot:
  probe: {health: {smi: {gpus: {"0000:17:00.0": {gpu_recovery_action: Reboot}}}}}
  findings: {health.recovery: {impact: down, fix: reboot}}
  changes: [reboot]

a recovery action that we do not know:
  probe: {health: {smi: {gpus: {"0000:17:00.0": {gpu_recovery_action: Recover IMEX Domain}}}}}
  findings: {health.recovery: {impact: down, fix: null, says: [Recover IMEX Domain]}}

a value gives way to the wish for a reset:
  probe:
    health: {smi: {gpus: {"0000:17:00.0": {ecc_errors/volatile/dram_uncorrectable: GPU requires reset}}}}
  findings: {health.recovery: {fix: restart}}
  changes: [reset_gpus]

an error in place of a value is not health:
  probe:
    health:
      smi:
        gpus:
          "0000:17:00.0":
            {remapped_rows/remapped_row_failure: Unknown Error, gpu_recovery_action: Unknown Error}
  findings: {health.unread: {unknown: true, gpus: ["0000:17:00.0"], says: [Unknown Error]}}

the report hangs although the query answers:
  probe:
    health: {smi: {gpus: !exactly {}, hung: true, error: nvidia-smi did not finish in 45 s}}
  findings: {gpus.hung: {unknown: true, says: [did not finish]}}

the report has the CUDA version:
  settings: {gpus: {min_cuda: "13.0"}}
  probe: {smi: {banner: !without }, health: {smi: {cuda: "12.8"}}}
  findings: {gpus.cuda: {says: [is 12.8]}}

the report fails although the GPUs answer:
  probe: &no_report {health: {smi: {gpus: !exactly {}, error: Segmentation fault}}}
  findings: {health.unread: {unknown: true, says: [Segmentation fault]}}

a site that cannot read it says so:
  settings: {health: {ignore: [health.unread]}}
  probe: *no_report
  findings: {health.unread: {severity: warning}}

the kernel's log is closed:
  probe: {health: {log: {error: "dmesg: read kernel buffer failed: Operation not permitted"}}}
  findings: {health.unread: {unknown: true, says: [Operation not permitted]}}

ECC is off:
  probe: &no_ecc {health: {smi: {gpus: {"0000:17:00.0": {ecc_mode/current_ecc: Disabled}}}}}
  findings: {health.partly_read: {severity: warning, says: [has ECC off]}}

an ignored warning is left out:
  settings: &silenced {health: {ignore: [health.partly_read]}}
  probe: *no_ecc
  findings: {}

silencing that warning does not make a failed reading good:
  settings: *silenced
  probe: *no_report
  findings: {health.unread: {unknown: true}}

another of NVML's errors is no recovery action:
  probe: {health: {smi: {gpus: {"0000:17:00.0": {gpu_recovery_action: Insufficient Size}}}}}
  findings: {health.unread: {unknown: true}}

an Xid of a GPU that has left the bus gets no reboot:
  probe:
    health:
      log: {events: [{is_switch: false, address: "0000:9b:00.0", code: 119, count: 1, stamp: 2, line: x}]}
  findings: {health.xid: {fix: null, says: [no such device, power-cycle]}}

a corrupt infoROM loses no GPU:
  probe: {smi: {corrupt_inforom: ["0000:37:00.0"], query: {rc: 14}}}
  findings:
    health.inforom: {impact: at_risk, gpus: ["0000:37:00.0"]}
    health.service: {impact: at_risk}

a guest's GPU is not let into the host's fabric:
  probe: {health: {smi: {gpus: {"0000:17:00.0": {fabric/state: In Progress}}}}}
  findings: {health.fabric: {impact: down, fix: null}}

an idle GPU may narrow its link:
  settings: {gpus: {pcie_width: 16}}
  probe:
    health:
      smi:
        gpus:
          "0000:17:00.0":
            {pci/pci_gpu_link_info/link_widths/current_link_width: 8x, performance_state: P8}
  findings: {health.partly_read: {severity: warning, says: [is idle]}}

a wrong number of NVLinks in the inventory takes nothing down:
  settings: {gpus: {nvlinks: 18}}
  probe:
    health:
      smi:
        nvlinks:
          GPU-00000000-0000-0000-0000-000000000000: &twelve {listed: 12, active: 12}
          GPU-00000000-0000-0000-0000-000000000001: *twelve
          GPU-00000000-0000-0000-0000-000000000002: *twelve
          GPU-00000000-0000-0000-0000-000000000003: *twelve
  findings: {health.nvlink: {impact: drift, fix: null, says: [correct gpus.nvlinks]}}

cards without their bridges are not reset:
  settings: {gpus: {nvlinks: 12}}
  findings: {health.nvlink: {impact: at_risk, fix: null, says: [0 of 12]}}

declared NVLinks that cannot be listed:
  settings: {gpus: {nvlinks: 12}}
  probe: {health: {smi: {nvlinks: !exactly {}}}}
  findings: {health.unread: {unknown: true}}

a program's fault is a warning:
  probe: &contained
    health:
      log:
        events:
          - &event {is_switch: false, address: "0000:17:00.0", code: 94, count: 1, stamp: 2.0, line: x}
  findings: {health.application: {severity: warning, impact: drift, says: [Xid 94]}}

a program's fault of last week is forgotten:
  probe: {health: {log: {booted: 1797600000, events: [*event]}}}
  findings: {}

an ignored Xid:
  settings: {health: {ignore_xids: [94]}}
  probe: *contained
  findings: {}

an Xid that the table lacks:
  probe: {health: {log: {events: [{<<: *event, code: 200}]}}}
  findings: {health.unknown_xid: {severity: warning}}

the device plugin would prevent a reset:
  probe:
    <<: *ecc
    smi: {holders: {"900": nvidia-device-p}}
  findings: {health.ecc: {fix: reboot, says: [nvidia-device-p keeps the GPUs open]}}
  changes: [reboot]

a reset would destroy MIG instances:
  probe:
    health:
      smi:
        gpus:
          "0000:27:00.0": {ecc_errors/volatile/dram_uncorrectable: "2", mig_mode/current_mig: Enabled}
  findings: {health.ecc: {fix: reboot, says: [MIG]}}
  changes: [reboot]

a GPU that is off the bus gets no warm reboot:
  probe:
    pci: {devices: {"0000:17:00.0": {config: ffff}}}
    health: {log: {events: [{<<: *event, code: 79}]}}
  findings: {gpus.off_bus: {}, health.xid: {fix: null, says: [power-cycle the node]}}

a reset was killed while the daemons were stopped:
  probe:
    health:
      record:
        stopped_units: {boot_id: 24dbcf3c-751f-4536-b78d-cbef0ab2a5fc, units: [nvidia-dcgm.service]}
  findings: {health.reset_unfinished: {fix: restart, says: [nvidia-dcgm.service]}}
  changes: [reset_gpus]

a boot has started them since:
  probe: {health: {record: {stopped_units: {boot_id: earlier, units: [nvidia-dcgm.service]}}}}
  findings: {}
