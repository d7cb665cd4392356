# model/explanations.py describes the fields. After a change, run `make generate`.

drift.needs_apply:
  impact: drift
  fix: by hand
  cause: >-
    `remediate` leaves this repair to a person, because it would provision the node, change a
    version, or touch a rollout.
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
