---
# Example rules for the file that `drift.prometheus_file` names. What is down comes first.
groups:
  - name: provisioner
    rules:
      - alert: GpuNodeDown
        expr: provisioner_node_impact{impact="down"} == 1
        labels: {severity: critical}
        annotations:
          summary: "GPU work fails on {{ $labels.node }}: run `provisioner check`"
      - alert: GpuDown
        expr: max by (node, gpu, serial) (provisioner_gpu_error{impact="down"}) == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} of {{ $labels.node }}, serial {{ $labels.serial }}, is down:
            run `provisioner check --limit {{ $labels.node }}`
      - alert: GpuNeedsService
        expr: max by (node, gpu, serial) (provisioner_gpu_error{id="health.service"}) == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} of {{ $labels.node }}, serial {{ $labels.serial }}, needs service:
            `provisioner check --limit {{ $labels.node }}` prints the ticket
      - alert: GpuQuarantineIncomplete
        expr: >-
          max by (node, id)
          (provisioner_finding{id=~"drift.quarantine_(limit|failed)"}) == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            The quarantine cannot act on {{ $labels.node }}:
            run `provisioner explain {{ $labels.id }}`
      - alert: GpuNodeQuarantined
        expr: max by (node) (provisioner_finding{id="drift.quarantined"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is in quarantine, and gets no new work"
      - alert: GpuFleetUnknown
        expr: provisioner_fleet_unknown == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The timer {{ $labels.selection }} cannot read its hosts: run `provisioner validate`"
      - alert: GpuFleetNotChecked
        expr: >-
          time() - provisioner_last_run_timestamp_seconds > 3600
          or absent(provisioner_last_run_timestamp_seconds)
        labels: {severity: warning}
        annotations:
          summary: No run of `provisioner remediate` has ended for an hour
      - alert: GpuNodeNotChecked
        expr: time() - provisioner_node_checked_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "No run has selected {{ $labels.node }} for an hour"
      - alert: GpuNodeNotAssessed
        expr: sum by (node) (provisioner_node_state{state=~"failed|unreachable"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} failed, or cannot be reached"
      - alert: GpuNodeDrifted
        expr: provisioner_finding{severity="error"} == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has {{ $labels.id }}"
      - alert: GpuOddOneOut
        expr: provisioner_finding{id="health.odd_one_out"} == 1
        labels: {severity: info}
        annotations:
          summary: "A GPU of {{ $labels.node }} differs from its like: run `provisioner check`"
