# model/explanations.py describes the fields. After a change, run `make generate`.

plan.stale:
  impact: drift
  fix: wait
  cause: >-
    The node needs more than the saved plan has for it. It has drifted since the plan was made, or
    its repositories no longer have the plan's versions.
  evidence: >-
    The summary says what differs. `provisioner plan --limit NODE` shows all that it needs now.
  meanwhile: >-
    The node waits, with the other members of its unit. The rest of the rollout goes on.
  cure: >-
    Run `provisioner plan --limit NODE -o FILE`, have that reviewed, and then run
    `provisioner apply --plan FILE --allow LEVEL`.
  prevention: >-
    Apply a plan soon after its review, from a mirror that keeps earlier versions.

plan.other_version:
  impact: drift
  fix: none
  cause: >-
    Since the saved plan was made, someone has installed another driver than the plan's. The
    inventory accepts that one too, so this is a warning.
  evidence: >-
    The summary has both versions. `provisioner history --limit NODE` shows whether a run did it.
  meanwhile: >-
    The node keeps that driver, and may differ from the nodes that have got the plan's.
  cure: >-
    None is needed. To have one version everywhere, write it in full in `driver.version`.
  prevention: >-
    Make no other change to a plan's nodes until it has been applied.
