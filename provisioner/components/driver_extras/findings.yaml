# model/explanations.py describes the fields. After a change, run `make generate`.

driver_extras.missing:
  impact: drift
  fix: safe
  cause: >-
    The loader does not find a library of `driver.extras` at the driver's version.
  evidence: >-
    Run `ldconfig -p | grep -E 'GLX?_nvidia|nvcuvid|nvidia-encode'` on the node, and follow the links.
  meanwhile: >-
    CUDA works. Programs that render or transcode on the GPU fail, or fall back to the processor.
  cure: >-
    Run `provisioner apply --limit NODE`. While jobs run, that takes `--allow restart`. Where the
    finding has a second line, do what that says first.
  prevention: >-
    Leave `pin` on, and mirror the extras along with the driver.

driver_extras.unavailable:
  impact: drift
  fix: stops
  cause: >-
    The driver that was chosen is on offer, and a package of `driver.extras` at its version is not.
  evidence: >-
    Run `apt-cache madison NAME` or `dnf list --showduplicates NAME` on the node.
  meanwhile: >-
    The node is left as it is.
  cure: >-
    Mirror the package, choose a `driver.version` that has it, or take the extra out. Then run
    `provisioner apply --limit NODE`.
  prevention: >-
    Mirror the extras along with the driver.

driver_extras.unwanted:
  impact: drift
  fix: safe
  cause: >-
    Packages that provisioner added for an extra are still there, and `driver.extras` no longer has it.
  evidence: >-
    The key `driver_extras` of `/var/lib/provisioner/journal.json` lists what was added.
  meanwhile: >-
    Programs can still use the libraries.
  cure: >-
    Run `provisioner apply --limit NODE`. While jobs run, that takes `--allow restart`.
  prevention: >-
    Apply after a change of `driver.extras`.

driver_extras.record:
  impact: drift
  fix: safe
  cause: >-
    An extra is about to be installed or has been removed, and the node's journal does not say so yet.
  evidence: >-
    See the key `driver_extras` of `/var/lib/provisioner/journal.json`.
  meanwhile: >-
    GPU work is not affected.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Apply after a change of `driver.extras`.
