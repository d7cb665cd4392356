# model/explanations.py describes the fields. After a change, run `make generate`.

repositories.missing:
  impact: drift
  fix: safe
  cause: >-
    A repository that the inventory names, or that a repair needs, is not set up.
  evidence: >-
    Look for the `provisioner-*` files in `/etc/apt/sources.list.d` or `/etc/yum.repos.d`.
  meanwhile: >-
    Jobs are not affected, but no package can be installed from there.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Keep other tools from clearing those folders.

repositories.changed:
  impact: drift
  fix: safe
  cause: >-
    The tool's file for a repository, or its key, is not as the inventory says.
  evidence: >-
    `provisioner plan --limit NODE` shows the file as it should be.
  meanwhile: >-
    Jobs are not affected, but packages may come from the wrong place, or fail their signature
    check.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Change a repository in the inventory, not in the node's file.

repositories.unreachable:
  impact: drift
  fix: stops
  cause: >-
    A repository does not answer, or its signature is bad. It stops the node only if a package is
    needed from there.
  evidence: >-
    The summary quotes the error. Run `curl -I URL` on the node, through the same proxy.
  meanwhile: >-
    Jobs are not affected, but no package can be installed from there.
  cure: >-
    Correct the repository's address or key, or the node's proxy, in the inventory. Then run
    `provisioner apply --limit NODE`.
  prevention: >-
    Keep a mirror near the nodes, with everything that `provisioner mirror-list` names.

repositories.conflict:
  impact: at_risk
  fix: none
  cause: >-
    Two of the node's own files list one apt repository with different `Signed-By` keys.
  evidence: >-
    Run `sudo apt-get update`, which says `Conflicting values set for option Signed-By`.
  meanwhile: >-
    GPU work runs, but apt can install nothing, security updates included.
  cure: >-
    Remove one of the two entries that the summary names, then run `sudo apt-get update`.
  prevention: >-
    Let one tool own each repository.
