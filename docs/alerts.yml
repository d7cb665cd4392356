---
# Example rules for the file that `drift.prometheus_file` names.
groups:
  - name: provisioner
    rules:
      - alert: GpuFleetNotChecked
        expr: >-
          time() - provisioner_last_run_timestamp_seconds > 3600
          or absent(provisioner_last_run_timestamp_seconds)
        annotations:
          summary: No run of `provisioner remediate` has ended for an hour
      - alert: GpuNodeNotChecked
        expr: time() - provisioner_node_checked_timestamp_seconds > 3600
        annotations:
          summary: "No run has selected {{ $labels.node }} for an hour"
      - alert: GpuNodeDown
        expr: provisioner_node_impact{impact="down"} == 1
        annotations:
          summary: "GPU work fails on {{ $labels.node }}: run `provisioner check`"
      - alert: GpuNodeNotAssessed
        expr: sum by (node) (provisioner_node_state{state=~"failed|unreachable"}) == 1
        for: 30m
        annotations:
          summary: "{{ $labels.node }} failed, or cannot be reached"
      - alert: GpuNodeDrifted
        expr: provisioner_finding{severity="error"} == 1
        for: 2h
        annotations:
          summary: "{{ $labels.node }} has {{ $labels.id }}"
