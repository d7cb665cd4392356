# model/explanations.py describes the fields. After a change, run `make generate`.

drift.needs_apply:
  impact: drift
  fix: by hand
  cause: >-
    `remediate` leaves this repair to a person, because it would provision the node, change a
    version, touch a rollout, or undo a `release`.
  evidence: >-
    The summary says which, and `provisioner plan --limit NODE` shows the changes.
  meanwhile: >-
    The node's other findings remain.
  cure: >-
    Run `provisioner apply --limit NODE`, with the `--allow` that the plan asks for.
  prevention: >-
    Run `provisioner apply` after every change to the inventory.

drift.recurring:
  impact: at_risk
  fix: by hand
  cause: >-
    `remediate` has repaired the same finding three times within a day, and it is back.
  evidence: >-
    `provisioner history --limit NODE` gives the times, to compare with the node's timers and
    configuration management.
  meanwhile: >-
    The finding remains, since `remediate` has stopped repairing it.
  cure: >-
    Stop whatever undoes the repair, then run `provisioner apply --limit NODE`.
  prevention: >-
    Give each file and hold one owner.

drift.quarantined:
  impact: drift
  fix: wait
  traits: [quarantine]
  cause: >-
    `remediate` has cordoned or drained the node because its GPUs were down, and has not yet found
    it well.
  evidence: >-
    The summary has the reason, and what keeps the node there. The reason is also in the Node's
    annotation `provisioner/quarantine`, or in Slurm's `sinfo -R`.
  meanwhile: >-
    The node gets no new pods or jobs, and those that it has go on. It counts against
    `rollout.max_unavailable`.
  cure: >-
    Mend the node's other findings, and then run `provisioner remediate --limit NODE`, or wait for
    its timer. `apply` does not end a quarantine.
  prevention: >-
    Let `drift.repair` permit the repair, so that one run can close, mend and return the node.

drift.returned:
  impact: drift
  fix: none
  cause: >-
    The node was in quarantine, and this run has found it well and lifted the cordon or drain.
  evidence: >-
    `provisioner history --limit NODE` shows what was repaired.
  meanwhile: >-
    The node gets new work again.
  cure: >-
    Nothing is needed. Only the run that returns the node reports this.
  prevention: >-
    To keep a quarantined node out for longer, run `provisioner pause --limit NODE --reason TEXT`.

drift.not_quarantined:
  impact: drift
  fix: none
  cause: >-
    The node is down, but is not one that `remediate` may cordon or drain now.
  evidence: >-
    The summary says why. The node may be paused, new, under no scheduler, closed already, or
    with another controller.
  meanwhile: >-
    Unless something else has closed it, the node can get work that then fails.
  cure: >-
    Mend the node's other findings. To keep work away until then, run `kubectl cordon NODE` or
    `scontrol update NodeName=NODE State=DRAIN Reason=TEXT`.
  prevention: >-
    Run `provisioner resume` when a pause is over, and provision nodes before they join the cluster.

drift.quarantine_limit:
  impact: at_risk
  fix: by hand
  cause: >-
    The node is down, and the quarantine has as many nodes as it may. That is `drift.max_nodes`, or
    a tenth of the inventory if that is more.
  evidence: >-
    The summary names the nodes that have the places, including any that another run has reserved.
    `provisioner check` shows whether all have the same finding.
  meanwhile: >-
    The node gets work that may fail.
  cure: >-
    If the finding is wrong, correct the inventory. Otherwise mend the nodes, set `out_of_service`
    on those that wait for parts, or raise `drift.max_nodes`. Then run `provisioner remediate`.
  prevention: >-
    Set `out_of_service` on a node as soon as it has a ticket, which frees its place.

drift.quarantine_failed:
  impact: at_risk
  fix: by hand
  cause: >-
    The cluster could not be read, or did not take a change to the node's quarantine.
  evidence: >-
    The summary has the cluster's answer. Try `kubectl auth can-i update nodes`, or `scontrol ping`.
  meanwhile: >-
    A node that is down may still get work, and one that is well may stay closed.
  cure: >-
    Restore the access to the cluster, and run `provisioner remediate`.
  prevention: >-
    Give the timer a kubeconfig whose credentials do not expire, and that may update Nodes.
