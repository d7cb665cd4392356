# The fields are described in __init__.py. After a change, run `make docs`.

mke.config:
  impact: at_risk
  fix: safe
  cause: >-
    MKE's configuration does not allow what the Operator's pods need.
  evidence: >-
    `provisioner cluster plan` shows the settings that differ.
  meanwhile: >-
    MKE refuses those pods whenever they are created anew.
  cure: >-
    Run `provisioner cluster apply`. It needs `--allow restart` if MKE's own device plugin serves
    pods.
  prevention: >-
    Start from MKE's present configuration whenever you upload one.

mke.grant:
  impact: drift
  fix: safe
  cause: >-
    The tool has not yet granted service accounts the right to schedule on every node.
  evidence: >-
    Read the grants of the Scheduler role in MKE's web interface.
  meanwhile: >-
    Unless someone else has granted it, the Operator's validator cannot start its pod on some nodes.
  cure: >-
    Run `provisioner cluster apply`.
  prevention: >-
    Keep the ConfigMap in which the tool records its work on the cluster.

mke.widens:
  impact: drift
  fix: none
  cause: >-
    MKE has one list of privileges for all listed accounts, so other accounts gain what the Operator
    needs. This is a warning.
  evidence: >-
    The summary names the accounts, which are under `priv_attributes_*` in MKE's configuration.
  meanwhile: >-
    GPU work is not affected.
  cure: >-
    Take the accounts that should not gain them out of MKE's lists before you run `provisioner
    cluster apply`.
  prevention: >-
    Keep those lists as short as you can.

mke.unmanaged:
  impact: drift
  fix: none
  cause: >-
    MKE's settings are not checked, because `cluster.mke.url` is not given. This is a warning.
  evidence: >-
    Read `priv_attributes_*` in MKE's configuration file, and the grants in its web interface.
  meanwhile: >-
    If MKE does not allow the Operator's pods, they are refused, and `cluster.pod` says so.
  cure: >-
    Give `cluster.mke.url` and its credentials, or make the changes that `provisioner cluster render
    -o DIR` writes.
  prevention: >-
    Keep MKE's address in the inventory.
