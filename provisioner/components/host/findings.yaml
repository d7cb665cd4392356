# model/explanations.py describes the fields. After a change, run `make generate`.

system.unsupported:
  impact: drift
  fix: stops
  traits: [unsuitable]
  cause: >-
    The operating system, the architecture or the line of kernels is not supported. The summary
    lists those that are.
  evidence: >-
    Run `cat /etc/os-release; uname -m` on the node.
  meanwhile: >-
    The node runs on as it is, and its GPUs are not checked.
  cure: >-
    Install a supported system, then run `provisioner apply --limit NODE --allow reboot`. Until
    then, leave the node out with `--limit '!NODE'`.
  prevention: >-
    Choose the node's image from the supported systems. Their derivatives do not count.

system.os:
  impact: drift
  fix: stops
  traits: [unsuitable]
  cause: >-
    The node runs another operating system than `os` says, so it may be the wrong machine.
  evidence: >-
    Run `cat /etc/os-release` on the node.
  meanwhile: >-
    The node runs on as it is, and its GPUs are not checked.
  cure: >-
    Correct the node's `os` or its `address`, then run `provisioner check --limit NODE`.
  prevention: >-
    Change `os` when you reinstall or upgrade a node.

lock.held:
  impact: drift
  fix: wait
  traits: [locked]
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

facts.incomplete:
  impact: drift
  fix: stops
  traits: [missing_facts]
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
