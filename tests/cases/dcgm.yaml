# What is installed and removed is in tests/unit/components/test_dcgm.py, which has an archive.

both services work:
  settings: &both {dcgm: {enabled: true, exporter: true}}
  probe:
    packages: &installed
      listing: !edit
        - "hi |libnvidia-container1|"
        - |-
          ii |datacenter-gpu-manager-4-core|amd64|1:4.6.0-1
          ii |datacenter-gpu-manager-4-cuda13|amd64|1:4.6.0-1
          hi |libnvidia-container1|
    dcgm: &working
      units: &units
        nvidia-dcgm.service: &running {LoadState: loaded, ActiveState: active, UnitFileState: enabled}
        nvidia-dcgm-exporter.service: *running
      engine: {error: "", gpus: ["00000000:17:00.0", "00000000:27:00.0", "00000000:37:00.0", "00000000:47:00.0"]}
      exporter: {is_asked: true, error: ""}
  findings: {}

someone else's DCGM is left alone without the setting:
  probe: {packages: *installed, dcgm: {at_boot: [nvidia-dcgm.service]}}
  findings: {}

older facts matter only with the setting:
  probe: {dcgm: !without }
  findings: {}

facts that were saved without the setting:
  settings: *both
  findings: {facts.incomplete: {unknown: true}}

no repository has DCGM:
  settings: {dcgm: {enabled: true}}
  probe: {dcgm: {engine: &silent {error: "Error: Unable to connect to host engine.", gpus: []}}}
  findings: {dcgm.missing: {fix: null}, dcgm.unavailable: {says: [repositories.cuda]}}
  changes: []

that does not stop the node's other repairs:
  settings: {dcgm: {enabled: true}, health: {diagnostics: 1}}
  probe:
    dcgm: {engine: *silent}
    smi: {query: {out: !edit ["8.0, Enabled", "8.0, Disabled"]}}
  findings: {dcgm.missing: {}, dcgm.unavailable: {}, health.diagnostics_missing: {}, persistence.off: {}}
  changes: [set_persistence]

an engine that has failed is started:
  settings: *both
  probe:
    packages: *installed
    dcgm:
      <<: *working
      engine: *silent
      units: {<<: *units, nvidia-dcgm.service: {<<: *running, ActiveState: failed, log: "no NVML"}}
  findings: {dcgm.engine: {impact: drift, fix: safe, says: [Unable to connect, no NVML]}}
  changes: [run_dcgm]

an engine that hangs is restarted:
  settings: *both
  probe: {packages: *installed, dcgm: {<<: *working, engine: *silent}}
  findings: {dcgm.engine: {fix: restart}}
  changes: [run_dcgm]

an engine that has lost a GPU:
  settings: *both
  probe:
    packages: *installed
    dcgm: {<<: *working, engine: {error: "", gpus: ["00000000:17:00.0", "00000000:27:00.0", "00000000:37:00.0"]}}
  findings: {dcgm.engine: {fix: restart, gpus: ["0000:47:00.0"]}}
  changes: [run_dcgm]

a masked engine stays masked:
  settings: *both
  probe:
    packages: *installed
    dcgm:
      <<: *working
      engine: *silent
      units: {<<: *units, nvidia-dcgm.service: {LoadState: masked, ActiveState: inactive}}
  findings: {dcgm.engine: {fix: null, says: [masked]}}

an engine that would not start at boot:
  settings: *both
  probe:
    packages: *installed
    dcgm: {<<: *working, units: {<<: *units, nvidia-dcgm.service: {<<: *running, UnitFileState: disabled}}}
  findings: {dcgm.next_boot: {impact: at_risk, fix: safe}}
  changes: [run_dcgm]

units that were written by hand, under other names:
  settings: *both
  probe:
    packages: *installed
    dcgm:
      <<: *working
      units:
        nvidia-dcgm.service: {<<: *running, ActiveState: inactive, UnitFileState: disabled}
        dcgm.service: *running
        dcgm-exporter.service: *running
  findings: {}

an exporter in a container gets no second one:
  settings: *both
  probe: {packages: *installed, dcgm: {<<: *working, units: {nvidia-dcgm.service: *running}}}
  findings: {dcgm.next_boot: {severity: warning, fix: null}}

nor does a pod's exporter, which the loopback does not reach:
  settings: *both
  probe:
    packages: *installed
    smi: {holders: {"4711": dcgm-exporter}}
    dcgm:
      <<: *working
      units: {nvidia-dcgm.service: *running}
      exporter: &no_metrics {is_asked: true, error: port 9400 does not answer}
  findings: {dcgm.exporter: {fix: null, says: [another DCGM exporter]}}

an exporter that runs and serves nothing:
  settings: *both
  probe: {packages: *installed, dcgm: {<<: *working, exporter: *no_metrics}}
  findings: {dcgm.exporter: {fix: restart, says: [port 9400]}}
  changes: [run_dcgm]

an exporter behind TLS is not taken on trust:
  settings: *both
  probe: {packages: *installed, dcgm: {<<: *working, exporter: {is_asked: false, error: ""}}}
  findings: {dcgm.exporter: {severity: warning, fix: null}}

a unit that we enabled and started is stopped when the setting goes:
  probe:
    packages: *installed
    dcgm: {units: *units, our_units: {nvidia-dcgm.service: {was_running: false}}}
  findings: {dcgm.unwanted: {fix: restart}}
  changes: [undo_dcgm]

a unit that ran before we enabled it goes on running:
  probe:
    packages: *installed
    dcgm: {units: *units, our_units: {nvidia-dcgm.service: {was_running: true}}}
  findings: {dcgm.unwanted: {fix: safe}}
  changes: [undo_dcgm]
