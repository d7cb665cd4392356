site.NAME:
  impact: drift
  fix: by hand
  cause: >-
    The site's own check of this name fails. Its `impact` in the inventory says what that means, and
    its `role`, if it has one, is the repair.
  evidence: >-
    The finding quotes the last lines that the command printed. `provisioner validate --show NODE`
    shows the command, which runs as root on the node.
  meanwhile: Only the check's author knows.
  cure: >-
    If the check has a role, run `provisioner apply --limit NODE --allow LEVEL` with its
    `disruption` as the level. Otherwise mend the node by hand.
  prevention: Give the check a role, so that `provisioner remediate` can repair it.
  traits: [site_check]
