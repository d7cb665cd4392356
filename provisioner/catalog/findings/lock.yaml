# The fields are described in __init__.py. After a change, run `make docs`.

lock.held:
  impact: drift
  fix: wait
  cause: >-
    Another run holds the node.
  evidence: >-
    `/var/lib/provisioner/lock.json` on the node names the owner, and `provisioner history --limit
    NODE` shows its work.
  meanwhile: >-
    The other run may be changing the node. This one neither assesses nor changes it.
  cure: >-
    Wait for that run to end. If you know that it is dead, run `provisioner apply --limit NODE
    --break-lock`.
  prevention: >-
    Give people and timers that work at the same time different nodes, with `--limit`.
