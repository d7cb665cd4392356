# model/explanations.py describes the fields. After a change, run `make generate`.

subscription.unregistered:
  impact: at_risk
  fix: safe
  cause: >-
    A RHEL node that needs Red Hat's repositories is not registered.
  evidence: >-
    Run `sudo subscription-manager identity` on the node.
  meanwhile: >-
    A loaded driver goes on, but a driver container that starts anew finds no kernel headers.
  cure: >-
    Set `rhel.org` and `rhel.activation_key`, then run `provisioner apply --limit NODE`.
  prevention: >-
    Keep those credentials in the inventory, so that a rebuilt node is registered again.

subscription.repos_off:
  impact: at_risk
  fix: safe
  cause: >-
    The node is registered, but Red Hat's repositories are not set up. Cloud images often turn them
    off.
  evidence: >-
    Read `manage_repos` in `/etc/rhsm/rhsm.conf`, and look in `/etc/pki/entitlement`.
  meanwhile: >-
    A loaded driver goes on, but a driver container that starts anew finds no kernel headers.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Keep the image's own scripts from setting `manage_repos` to 0.

subscription.empty_repo_file:
  impact: at_risk
  fix: safe
  cause: >-
    `redhat.repo` lists no repository.
  evidence: >-
    Read `/etc/yum.repos.d/redhat.repo` on the node.
  meanwhile: >-
    A driver container that starts anew is given the empty file, and finds no kernel headers.
  cure: >-
    Run `provisioner apply --limit NODE`. An unregistered node needs `rhel.org` and
    `rhel.activation_key` first.
  prevention: >-
    Register a node before the Operator's driver is scheduled on it.

subscription.release:
  impact: drift
  fix: safe
  cause: >-
    The node's release lock is not `rhel.release`.
  evidence: >-
    Run `sudo subscription-manager release --show` on the node.
  meanwhile: >-
    Jobs are not affected, but an update can take packages of another minor release.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Change the lock only through `rhel.release`.

subscription.conflict:
  impact: drift
  fix: stops
  cause: >-
    The node is registered to another organisation than `rhel.org`.
  evidence: >-
    Run `sudo subscription-manager identity` on the node.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Correct `rhel.org`, or run `sudo subscription-manager unregister` on the node. Then run
    `provisioner apply --limit NODE`.
  prevention: >-
    Unregister a machine before making an image of it or handing it over.

subscription.unverified:
  impact: at_risk
  fix: stops
  cause: >-
    Red Hat does not confirm the node's registration. Its server cannot be reached, or the node's
    record was deleted.
  evidence: >-
    Run `sudo subscription-manager identity`, and read `/var/log/rhsm/rhsm.log`.
  meanwhile: >-
    A loaded driver goes on, but packages and headers may not be available.
  cure: >-
    Restore the connection, or run `sudo subscription-manager clean` if the record was deleted. Then
    run `provisioner apply --limit NODE`.
  prevention: >-
    Let the nodes reach Red Hat or your Satellite, through a proxy if need be.

subscription.unavailable:
  impact: drift
  fix: stops
  cause: >-
    The node needs a registration, and `subscription-manager` is not installed.
  evidence: >-
    Run `rpm -q subscription-manager` on the node.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Run `sudo dnf install subscription-manager` on the node, then `provisioner apply --limit NODE`.
  prevention: >-
    Include it in the node's image.
