# MIG on the host. The layout is for the first GPU, unless a case says otherwise.

a whole GPU that should be partitioned:
  settings: &halved
    mig: [{devices: [0], mig-enabled: true, mig-devices: {3g.40gb: 2}}]
  probe:
    mig: &untouched
      reading: &reading
        error: ""
        stale_specs: []
        gpus: &all_whole
          "0000:17:00.0": &whole {has_mig: true, layout: null, is_pending_on: false, memory: 81920}
          "0000:27:00.0": *whole
          "0000:37:00.0": *whole
          "0000:47:00.0": *whole
  findings:
    mig.layout: {fix: restart, impact: drift, gpus: ["0000:17:00.0"], says: ["not 2 x 3g.40gb"]}
  changes: [partition_gpus]

a GPU that has its layout is not touched, whatever the others need:
  settings: {mig: [{devices: [0, 1], mig-enabled: true, mig-devices: {3c.3g.40gb: 2, 1g.10gb: 0}}]}
  probe:
    smi: &smi_halved
      query: &first_in_mig {out: !edit ["Disabled, Default\n1", "Enabled, Default\n1"]}
      instances: "GPU 0: A100\n  MIG 3g.40gb\n  MIG 3g.40gb\nGPU 1: A100\n"
    mig: &converged
      record: &ours
        "0000:17:00.0": &our_halves
          layout: {3g.40gb: 2}
          before: null
          instances: [{profile: 3g.40gb, start: 0}, {profile: 3g.40gb, start: 4}]
      reading: &first_halved
        <<: *reading
        gpus:
          <<: *all_whole
          "0000:17:00.0": &partitioned {<<: *whole, layout: {3g.40gb: 2}, is_pending_on: true}
  findings: {mig.layout: {gpus: ["0000:27:00.0"]}}
  changes: [partition_gpus]

a layout that our unit makes at boot:
  settings: *halved
  probe: {smi: *smi_halved, mig: *converged}
  findings: {}

a GPU whose instances our script makes again may be reset:
  settings: *halved
  probe:
    smi: *smi_halved
    mig: *converged
    health: &faulty
      smi:
        gpus:
          "0000:17:00.0": {ecc_errors/volatile/dram_uncorrectable: "2", mig_mode/current_mig: Enabled}
  findings: {health.ecc: {fix: restart}}
  changes: [reset_gpus]

not while that script is broken:
  settings: *halved
  probe: {smi: *smi_halved, mig: {<<: *converged, boot_fault: it is missing}, health: *faulty}
  findings: {health.ecc: {fix: reboot}, mig.next_boot: {}}
  changes: [keep_mig, reboot]

a layout that a site's own unit makes at boot:
  settings: *halved
  probe:
    smi: &with_maker {<<: *smi_halved, instances_maker: /etc/rc.local}
    mig: {reading: *first_halved, has_other_maker: true}
  findings: {}

a unit that only names mig-manager makes nothing:
  settings: *halved
  probe: {smi: *with_maker, mig: {reading: *first_halved, has_other_maker: false}}
  findings: {mig.next_boot: {fix: safe}}
  changes: [keep_mig]

both make it:
  settings: *halved
  probe: {smi: *with_maker, mig: {<<: *converged, has_other_maker: true}}
  findings: {mig.contested: {severity: warning, says: [/etc/rc.local]}}

a layout that was made by hand would be lost:
  settings: *halved
  probe: {smi: *smi_halved, mig: {reading: *first_halved}}
  findings: {mig.next_boot: {fix: safe, impact: at_risk}}
  changes: [keep_mig]

our unit has been changed:
  settings: *halved
  probe: {smi: *smi_halved, mig: {<<: *converged, boot_fault: it has been changed}}
  findings: {mig.next_boot: {says: [it has been changed]}}
  changes: [keep_mig]

the instances are gone, which is an outage that has a repair:
  settings: *halved
  probe:
    smi: &smi_empty {query: *first_in_mig, instances: "GPU 0: A100\n"}
    mig:
      record: *ours
      reading: &first_empty
        <<: *reading
        gpus: {<<: *all_whole, "0000:17:00.0": {<<: *partitioned, layout: {}}}
  findings: {mig.layout: {fix: restart, impact: down}}
  changes: [partition_gpus]

an empty GPU that no entry names is still reported:
  settings: {mig: [{devices: [1], mig-enabled: false}]}
  probe: {smi: *smi_empty, mig: {reading: *first_empty}}
  findings: {mig.no_instances: {fix: null, impact: down}}

a mode that a reset could not bring needs a reboot:
  settings: *halved
  probe:
    mig:
      record: *ours
      reading: &first_pending
        <<: *reading
        gpus: {<<: *all_whole, "0000:17:00.0": {<<: *whole, is_pending_on: true}}
  findings: {mig.pending: {fix: reboot}}
  changes: [reboot]

a whole GPU that the next reboot would put in MIG mode:
  settings: {mig: [{devices: all, mig-enabled: false}]}
  probe: {mig: {reading: *first_pending}}
  findings: {mig.layout: {says: [the other MIG mode is pending]}}
  changes: [partition_gpus]

a profile of the model's other size of memory is refused:
  settings: {mig: [{devices: all, mig-enabled: true, mig-devices: {3g.20gb: 2}}]}
  probe: {mig: *untouched}
  findings: {mig.unsupported: {says: [A100 80GB PCIe, cannot hold 2 x 3g.20gb]}}

a GPU that the node lacks is refused:
  settings: {mig: [{devices: [0, 4], mig-enabled: true, mig-devices: {3g.40gb: 2}}]}
  probe: {mig: *untouched}
  findings: {mig.unsupported: {says: ["names GPU 4, but the node has 4"]}}

only the entry for this model counts:
  settings:
    mig:
      - {devices: [2], device-filter: "0x20B510DE", mig-enabled: true, mig-devices: {7g.80gb: 1}}
      - {devices: all, device-filter: "0x233510DE", mig-enabled: true, mig-devices: {7g.141gb: 1}}
  probe: {mig: *untouched}
  findings: {mig.layout: {gpus: ["0000:37:00.0"]}}
  changes: [partition_gpus]

mig-parted's service owns the node:
  settings: *halved
  probe: {mig: {<<: *untouched, has_manager: true}}
  findings: {mig.other_owner: {fix: null}}

a CDI spec has the former devices:
  settings: *halved
  probe:
    smi: *smi_halved
    mig: &stale {record: *ours, reading: {<<: *first_halved, stale_specs: [/etc/cdi/nvidia.yaml]}}
  findings: {mig.cdi_spec: {fix: safe, impact: down}}
  changes: [refresh_cdi_specs]

the spec of a toolkit that is not ours is left to its owner:
  settings: {<<: *halved, toolkit: {owner: none}}
  probe: {smi: *smi_halved, mig: *stale}
  findings: {mig.cdi_spec: {fix: null, says: [nvidia-ctk cdi generate]}}

a layout that is no longer set is undone:
  probe: {smi: *smi_halved, mig: *converged}
  findings: {mig.layout: {fix: restart, says: ["not MIG off as before"]}}
  changes: [partition_gpus]

an undoing that was cut off is finished:
  probe: {smi: *smi_empty, mig: {record: *ours, reading: *first_empty}}
  findings: {mig.layout: {impact: down, says: ["not MIG off"]}}
  changes: [partition_gpus]

a layout that a person made before us stays:
  probe:
    smi: *smi_halved
    mig: {reading: *first_halved, record: {"0000:17:00.0": {<<: *our_halves, before: {3g.40gb: 2}}}}
  findings: {mig.left_over: {fix: safe}}
  changes: [keep_mig]

a layout that a person made after us stays:
  probe:
    smi: *smi_halved
    mig: {reading: *first_halved, record: {"0000:17:00.0": {<<: *our_halves, layout: {7g.80gb: 1}}}}
  findings: {mig.left_over: {}}
  changes: [keep_mig]

a layout that was handed over to mig-parted stays:
  probe: {smi: *with_maker, mig: {<<: *converged, has_manager: true}}
  findings: {mig.left_over: {}}
  changes: [keep_mig]

a layout that cannot be read is not taken for granted:
  settings: *halved
  probe: {mig: {reading: {<<: *reading, gpus: {}, error: Unknown Error}}}
  findings: {mig.unread: {unknown: true, says: [Unknown Error]}}

saved facts without the section do not tell:
  settings: *halved
  probe: {mig: !without }
  findings: {facts.incomplete: {unknown: true}}

a layout for another variant of the model is not passed over in silence:
  settings:
    mig: [{devices: all, device-filter: "0x20B210DE", mig-enabled: true, mig-devices: {7g.80gb: 1}}]
  probe: {mig: *untouched}
  findings: {mig.unmatched: {severity: warning, says: ["0x20B510DE"]}}

a GPU that has left the bus does not pass its layout to the next one:
  settings: {<<: *halved, gpus: {count: 5}}
  probe: {mig: *untouched}
  findings: {gpus.count: {}, mig.unsupported: {fix: null, says: ["4 of 5 GPUs"]}}

nor without gpus.count, where the journal knows that GPU:
  settings: *halved
  probe:
    pci: {devices: {"0000:17:00.0": !without }}
    smi: {query: {out: !edit ["0, 00000000:17:00.0, NVIDIA A100 80GB PCIe, 580.178.04, 8.0, Enabled, Disabled, Default\n", ""]}}
    mig:
      reading:
        <<: *reading
        gpus: {"0000:27:00.0": *whole, "0000:37:00.0": *whole, "0000:47:00.0": *whole}
  findings: {gpus.missing: {}, mig.unsupported: {fix: null, says: ["3 of 4 GPUs"]}}

a refused layout does not hide a GPU that has no instances:
  settings: {mig: [{devices: [0, 7], mig-enabled: true, mig-devices: {3g.40gb: 2}}]}
  probe: {smi: *smi_empty, mig: {reading: *first_empty}}
  findings: {mig.unsupported: {impact: down, gpus: ["0000:17:00.0"], says: [no instances]}}

nor does one that another GPU cannot hold:
  settings:
    mig:
      - {devices: [0], mig-enabled: true, mig-devices: {3g.40gb: 2}}
      - {devices: [1], mig-enabled: true, mig-devices: {3g.20gb: 2}}
  probe: {smi: *smi_empty, mig: {reading: *first_empty}}
  findings: {mig.unsupported: {impact: down, says: ["GPU 0000:17:00.0 is in MIG mode"]}}

monitors that a cut-off change left stopped are started, even without the setting or health:
  settings: {health: {enabled: false}}
  probe: {mig: {stopped_units: [nvsm.service]}}
  findings: {mig.unfinished: {fix: safe, says: [nvsm.service]}}
  changes: [start_monitors]
