# The fields are described in __init__.py. After a change, run `make docs`.

system.unsupported:
  impact: drift
  fix: stops
  cause: >-
    The operating system or the architecture is not supported. The summary lists those that are.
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
