# The first GPU is the one that differs, unless a case says otherwise.

settings that the GPUs have by default need no unit:
  settings: {tuning: {power_limit: 300, ecc: true, compute_mode: default}}
  probe:
    tuning: &untouched
      reading:
        error: ""
        gpus: &defaults
          "0000:17:00.0": &default
            power_limit: "300"
            default_power_limit: "300"
            min_power_limit: "150"
            max_power_limit: "300"
            compute_mode: DEFAULT
            ecc: "1"
            current_ecc: "1"
          "0000:27:00.0": *default
          "0000:37:00.0": *default
          "0000:47:00.0": *default
  findings: {}

a lower limit is safe while no job runs:
  settings: &limited {tuning: {power_limit: 250}}
  probe: {tuning: *untouched}
  findings: {tuning.power_limit: {fix: safe, impact: drift, says: ["is 300 W, not 250 W"]}}
  changes: [set_power_limit]

a lower limit slows a job that runs:
  settings: *limited
  probe: {tuning: *untouched, smi: &busy {holders: {"4711": python3}}}
  findings: {tuning.power_limit: {fix: restart}}
  changes: [set_power_limit]

a higher limit is safe under a job:
  settings: {tuning: {power_limit: 300}}
  probe:
    smi: *busy
    tuning:
      reading: &one_limited
        error: ""
        gpus: {<<: *defaults, "0000:17:00.0": &at_250 {<<: *default, power_limit: "250"}}
  findings: {tuning.power_limit: {fix: safe, gpus: ["0000:17:00.0"]}}
  changes: [set_power_limit]

a limit outside the range is refused, and the other settings are still made:
  settings: {tuning: {power_limit: 600, compute_mode: exclusive_process}}
  probe: {tuning: *untouched}
  findings:
    tuning.unsupported: {fix: null, says: ["cannot be 600 W", "takes 150 to 300 W"]}
    tuning.compute_mode: {fix: restart, impact: drift}
  changes: [set_compute_mode]

ECC is refused where a GPU has no choice:
  settings: {tuning: {ecc: false}}
  probe:
    tuning:
      reading:
        error: ""
        gpus: {<<: *defaults, "0000:17:00.0": {<<: *default, ecc: null, current_ecc: null}}
  findings: {tuning.unsupported: {gpus: ["0000:17:00.0"], says: [has no such setting]}}

ECC is set first, which disturbs nothing:
  settings: {tuning: {ecc: false}}
  probe: {tuning: *untouched, smi: *busy}
  findings: {tuning.ecc: {fix: safe}}
  changes: [set_ecc]

ECC that is pending needs a reboot:
  settings: {tuning: {ecc: true}}
  probe:
    tuning:
      reading: {error: "", gpus: {<<: *defaults, "0000:17:00.0": {<<: *default, current_ecc: "0"}}}
  findings: {tuning.ecc_pending: {fix: reboot, gpus: ["0000:17:00.0"]}}
  changes: [reboot]

ECC that the next reboot would turn off:
  settings: {tuning: {ecc: true}}
  probe:
    tuning: {reading: {error: "", gpus: {<<: *defaults, "0000:17:00.0": {<<: *default, ecc: "0"}}}}
  findings: {tuning.ecc: {fix: safe}}
  changes: [set_ecc]

a prohibited GPU is opened at once:
  settings: {tuning: {compute_mode: default}}
  probe:
    smi: {query: {out: !edit ["Default\n1", "Prohibited\n1"]}}
    tuning:
      reading:
        error: ""
        gpus: {<<: *defaults, "0000:17:00.0": {<<: *default, compute_mode: PROHIBITED}}
  findings: {tuning.compute_mode: {fix: safe, impact: down}}
  changes: [set_compute_mode]

a limit waits for persistence mode:
  settings: *limited
  probe: {tuning: *untouched, smi: {query: {out: !edit ["8.0, Enabled", "8.0, Disabled"]}}}
  findings: {persistence.off: {}, tuning.needs_persistence: {fix: null}}
  changes: [set_persistence]

a limit that was set by hand would be lost:
  settings: *limited
  probe:
    tuning:
      reading: &all_limited
        error: ""
        gpus:
          "0000:17:00.0": *at_250
          "0000:27:00.0": *at_250
          "0000:37:00.0": *at_250
          "0000:47:00.0": *at_250
  findings: {tuning.next_boot: {fix: safe, impact: at_risk}}
  changes: [keep_tuning]

a site's own script sets the limit at boot:
  settings: *limited
  probe:
    tuning: {reading: *all_limited, other_setters: {power_limit: {path: /etc/rc.local, value: "250"}}}
  findings: {}

a site's own script sets another limit at boot:
  settings: *limited
  probe:
    tuning:
      reading: *all_limited
      other_setters: &other {power_limit: {path: /etc/rc.local, value: "200"}}
  findings: {tuning.next_boot: {}}
  changes: [keep_tuning]

that script and our unit both set it:
  settings: *limited
  probe:
    tuning:
      reading: *all_limited
      other_setters: *other
      record: &ours
        power_limit:
          "0000:17:00.0": &from_280 {value: "250", before: "280"}
          "0000:27:00.0": *from_280
          "0000:37:00.0": *from_280
          "0000:47:00.0": *from_280
  findings: {tuning.contested: {severity: warning, says: [/etc/rc.local]}}

our unit has been disabled:
  settings: *limited
  probe: {tuning: {reading: *all_limited, record: *ours, boot_fault: it is not enabled}}
  findings: {tuning.next_boot: {fix: safe, says: [it is not enabled]}}
  changes: [keep_tuning]

a limit that is no longer set is undone only where it is still ours:
  probe: {tuning: {reading: *one_limited, record: *ours}}
  findings:
    tuning.power_limit: {gpus: ["0000:17:00.0"], says: ["not 280 W as it was before"]}
    tuning.left_over: {fix: safe}
  changes: [keep_tuning, set_power_limit]

a limit that was never ours is left alone:
  settings: {tuning: {ecc: true}}
  probe: {tuning: {reading: *one_limited}}
  findings: {}

a GPU whose settings cannot be read is not taken for granted:
  settings: *limited
  probe: {tuning: {reading: {gpus: {"0000:17:00.0": *default}, error: Unknown Error}}}
  findings: {tuning.unread: {unknown: true, says: [Unknown Error]}}

saved facts without the section do not tell:
  settings: *limited
  probe: {tuning: !without }
  findings: {facts.incomplete: {unknown: true}}

saved facts without the sections will do where the settings are not used:
  probe: {tuning: !without , mig: !without }
  findings: {}

a site's script that names one GPU does not stand for the others:
  settings: *limited
  probe:
    tuning:
      reading: *all_limited
      other_setters: {power_limit: {path: /etc/rc.local, value: "250", indices: [0]}}
  findings: {tuning.next_boot: {fix: safe}}
  changes: [keep_tuning]

a GPU gets its default compute mode back before it goes into MIG mode:
  settings:
    tuning: {compute_mode: default}
    mig: [{devices: [0], mig-enabled: true, mig-devices: {7g.80gb: 1}}]
  probe:
    tuning: &first_exclusive
      record: {compute_mode: {"0000:17:00.0": {value: EXCLUSIVE_PROCESS, before: DEFAULT}}}
      reading:
        error: ""
        gpus: {<<: *defaults, "0000:17:00.0": {<<: *default, compute_mode: EXCLUSIVE_PROCESS}}
    mig:
      reading:
        error: ""
        stale_specs: []
        gpus:
          "0000:17:00.0": &whole {has_mig: true, layout: null, is_pending_on: false, memory: 81920}
          "0000:27:00.0": *whole
          "0000:37:00.0": *whole
          "0000:47:00.0": *whole
  findings: {tuning.compute_mode: {}, mig.layout: {}}
  changes: [set_compute_mode, partition_gpus]

one that is in MIG mode already would refuse that, so its mode is only forgotten:
  probe:
    tuning: *first_exclusive
    smi: &first_in_mig
      query: {out: !edit ["Disabled, Default\n1", "Enabled, Exclusive_Process\n1"]}
      instances: "GPU 0: A100\n  MIG 7g.80gb\n"
      instances_maker: /etc/rc.local
  findings: {tuning.left_over: {fix: safe}}
  changes: [keep_tuning]

a prohibited GPU in MIG mode is reported, since the setting cannot open it:
  settings: {tuning: {compute_mode: default}}
  probe:
    smi: {<<: *first_in_mig, query: {out: !edit ["Disabled, Default\n1", "Enabled, Prohibited\n1"]}}
    tuning:
      reading:
        error: ""
        gpus: {<<: *defaults, "0000:17:00.0": {<<: *default, compute_mode: PROHIBITED}}
  findings: {gpus.prohibited: {impact: down}}

a prohibited GPU is down while its compute mode waits for persistence mode:
  settings: {tuning: {compute_mode: exclusive_process}}
  probe:
    smi: {query: {out: !edit ["Enabled, Disabled, Default\n1", "Disabled, Disabled, Prohibited\n1"]}}
    tuning:
      reading:
        error: ""
        gpus: {<<: *defaults, "0000:17:00.0": {<<: *default, compute_mode: PROHIBITED}}
  findings:
    persistence.off: {}
    tuning.needs_persistence: {impact: down, gpus: ["0000:17:00.0"], says: [Prohibited]}
  changes: [set_persistence]
