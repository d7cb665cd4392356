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

packages.listed_missing:
  impact: drift
  fix: safe
  cause: >-
    A package that the setting `packages` lists is not installed. If the finding says that it is left
    for now, the cause that it gives has to go first.
  evidence: Run `dpkg -l NAME` or `rpm -q NAME` on the node.
  meanwhile: Whatever needs the package fails. GPU work is not otherwise affected.
  cure: >-
    Run `provisioner apply --limit NODE`. While jobs have the GPUs, any installation needs
    `--allow restart`.
  prevention: Keep other tools from removing it.

packages.listed_unavailable:
  impact: drift
  fix: by hand
  cause: >-
    None of the node's repositories has a package that the setting `packages` lists. A name that
    another package only provides does not count.
  evidence: Run `apt-cache policy NAME` or `dnf info NAME` on the node.
  meanwhile: The package is missing. The other packages and repairs go ahead.
  cure: >-
    Correct the name, or add the repository that has it, as with a check's role. Then run
    `provisioner apply --limit NODE`.
  prevention: Names differ between distributions, so give each distribution's group its own list.

packages.unlisted:
  impact: drift
  fix: safe
  cause: A package that was installed for the setting `packages` has been taken off that list.
  evidence: Run `provisioner history --limit NODE` to see when it was installed.
  meanwhile: Users see nothing.
  cure: Run `provisioner apply --limit NODE` to remove it, or list it again.
  prevention: Nothing is needed. A package that was there before it was listed is never removed.

packages.unlisted_kept:
  impact: drift
  fix: none
  cause: >-
    A package that was taken off the list `packages` is kept, since it is held, is a part of the
    driver, or others depend on it.
  evidence: The finding names what its removal would take along.
  meanwhile: Users see nothing. Each look at the node asks its package manager again.
  cure: List it in `packages` again, or remove what depends on it.
  prevention: List what other packages on the node need.
