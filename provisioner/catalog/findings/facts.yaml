# The fields are described in __init__.py. After a change, run `make docs`.

facts.incomplete:
  impact: drift
  fix: stops
  cause: >-
    The saved facts lack an answer that the inventory now needs, such as the packages of another
    branch.
  evidence: >-
    The node's file in the folder given to `--facts` holds what was asked when it was saved.
  meanwhile: >-
    The node is not affected. Only the offline plan is missing.
  cure: >-
    Run `provisioner check --save-facts DIR` with the present inventory, then `provisioner plan
    --facts DIR`.
  prevention: >-
    Save the facts again after changing the inventory.
