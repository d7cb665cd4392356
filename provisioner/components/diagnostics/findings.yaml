# model/explanations.py describes the fields. After a change, run `make generate`.

health.diagnostics:
  impact: down
  fix: by hand
  traits: [gpu_fault, failed_diagnostics]
  cause: >-
    The hardware failed `dcgmi diag` after a disruption. The result is kept in the node's journal.
  evidence: >-
    The summary has DCGM's own words. While the GPUs are idle, `sudo dcgmi diag -r LEVEL` repeats
    the tests, and /var/log/nvidia-dcgm has their log.
  meanwhile: >-
    The node stays out of service, and counts against the budget.
  cure: >-
    Have the GPU examined or replaced. `provisioner apply --limit NODE` then tests the node again,
    and a pass at the same level or a higher one ends the finding. So does `provisioner acknowledge
    --limit NODE --reason TEXT`, although a node that is out of service must still pass.
  prevention: >-
    None. The test is there to find such a GPU before a job does.

health.diagnostics_missing:
  impact: drift
  fix: by hand
  traits: [cannot_be_diagnosed]
  cause: >-
    `health.diagnostics` is set, and the node has no `dcgmi`.
  evidence: >-
    Run `command -v dcgmi` on the node.
  meanwhile: >-
    Jobs run as before, but a node that may be serving gets no restart or reboot, since it could not
    pass the gate afterwards.
  cure: >-
    Set `dcgm.enabled: true` and run `provisioner apply --limit NODE`, or install DCGM yourself. To do
    without the test on this node, set its `health.diagnostics` to 0.
  prevention: >-
    Put DCGM into the image that new nodes are installed from.

health.diagnostics_remarks:
  impact: drift
  fix: none
  cause: >-
    The last diagnostics found no hardware fault, but skipped tests or complained of the node's
    configuration. This warning lasts for a day.
  evidence: >-
    The summary names each test, with DCGM's own words.
  meanwhile: >-
    The node is in service. What a skipped test would have found is not known.
  cure: >-
    Change the setting that DCGM names. A newer DCGM may have the tests for a GPU that it skips.
  prevention: >-
    Run `sudo dcgmi diag -r LEVEL` on one idle node of each kind before you set `health.diagnostics`.

health.diagnostics_skipped:
  impact: drift
  fix: none
  cause: >-
    `health.diagnostics` is set for a node that DCGM cannot test from the host. That is one with MIG,
    with GPUs for virtual machines, or with the Operator's driver.
  evidence: >-
    The summary gives the reason.
  meanwhile: >-
    After a disruption, the node is judged by its findings alone.
  cure: >-
    Set `health.diagnostics` to 0 for the node. To test it in another way, use `rollout.hooks.after`.
  prevention: >-
    Set `health.diagnostics` only in the groups that can be tested.
