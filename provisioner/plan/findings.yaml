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
