no dcgmi matters only with a level:
  findings: {}

a level without dcgmi:
  settings: {health: {diagnostics: 2}}
  findings: {health.diagnostics_missing: {impact: drift, fix: null, says: [datacenter-gpu-manager]}}

a level with dcgmi:
  settings: {health: {diagnostics: 2}}
  probe: {diagnostics: {has_dcgmi: true}}
  findings: {}

with health off there are no diagnostics either:
  settings: {health: {enabled: false, diagnostics: 2}}
  findings: {}

a failure outlasts the setting:
  probe:
    diagnostics:
      last:
        version: 1
        level: 3
        when: "2026-11-01T10:00:00Z"
        outcome: failed
        lines: ["GPU 0000:27:00.0: memory: A memory mismatch"]
        gpus: ["0000:27:00.0"]
  findings:
    health.diagnostics: {impact: down, gpus: ["0000:27:00.0"], says: [-r 3, memory mismatch]}
