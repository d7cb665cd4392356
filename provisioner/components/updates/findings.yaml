# model/explanations.py describes the fields. After a change, run `make generate`.

updates.driver:
  impact: drift
  fix: reboot
  traits: [changes_version]
  cause: >-
    `--update driver` has found a newer version of the node's driver branch.
  evidence: >-
    Run `provisioner plan --limit NODE --update driver`, which lists the old and the new versions.
  meanwhile: >-
    Jobs run on the installed driver, without the newer one's fixes.
  cure: >-
    Run `provisioner apply --limit NODE --update driver --allow reboot`.
  prevention: >-
    To stay on one version, give it in full in `driver.version`.

updates.kernel:
  impact: drift
  fix: reboot
  traits: [changes_version]
  cause: >-
    `--update` has found a newer kernel of the node's flavour, for which the driver has a module.
  evidence: >-
    Run `provisioner plan --limit NODE --update kernel`, which lists the old and the new versions.
  meanwhile: >-
    The node runs its present kernel, without the newer one's security fixes.
  cure: >-
    Run `provisioner apply --limit NODE --update kernel --allow reboot`.
  prevention: >-
    To stay on one kernel, set `kernel.upgrade: never`.

updates.system:
  impact: drift
  fix: restart
  traits: [changes_version]
  cause: >-
    `--update system` has found newer versions of installed packages.
  evidence: >-
    Run `provisioner plan --limit NODE --update system`, which lists the old and the new versions.
  meanwhile: >-
    The node runs without their fixes.
  cure: >-
    Run `provisioner apply --limit NODE --update system --allow reboot`. The node is rebooted only
    if a package needs that.
  prevention: >-
    To keep a package at its version, hold it with `apt-mark hold` or `dnf versionlock add`.

updates.cut_off:
  impact: drift
  fix: safe
  cause: >-
    An update's transaction failed or lost power and left every package whole, or a person has
    finished it by hand. The node's journal still has it as under way.
  evidence: >-
    Run `provisioner history --limit NODE`, and read `/var/log/provisioner/packages.log`.
  meanwhile: >-
    Jobs run. Some of the update's packages may still have their old versions, and one that
    someone else leaves half installed may be taken for the update's.
  cure: >-
    Run `provisioner apply --limit NODE`, which changes no package. To get the rest of the update,
    add the same `--update` and `--allow` as before.
  prevention: >-
    Keep room in `/boot` and `/var`, and do not reboot a node while it installs packages.

updates.reboot:
  impact: drift
  fix: reboot
  traits: [changes_version, completes_update, explains_silent_gpus]
  cause: >-
    An update is installed, and takes effect only with a reboot.
  evidence: >-
    Compare `uname -r` with the newest kernel in `/boot`, and read `/run/reboot-required.pkgs`.
    `provisioner history --limit NODE` shows the update.
  meanwhile: >-
    Jobs run on the old kernel, and services on the old libraries.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`. If the summary names a missing module,
    first build it with `sudo dkms autoinstall -k RELEASE`.
  prevention: >-
    Run updates with `--allow reboot`.

updates.unfit_kernel:
  impact: at_risk
  fix: safe
  cause: >-
    An update has installed a kernel that boots next, and that lacks the driver's module or a third
    party's. Usually DKMS could not build it.
  evidence: >-
    Run `dkms status` on the node, and read the module's `make.log` under `/var/lib/dkms`.
  meanwhile: >-
    Jobs run on the old kernel. The tool does not reboot the node, but any other reboot brings it
    back without that module.
  cure: >-
    Mend the cause of the failed build, or remove the kernel with the command in the summary. Then
    run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Update one node of each kind first, with `--limit`.

updates.module_lost:
  impact: at_risk
  fix: by hand
  traits: [completes_update]
  cause: >-
    An update has removed a third party's kernel module, usually because DKMS could not build its
    new version.
  evidence: >-
    Run `dkms status` on the node, and read `/var/log/provisioner/packages.log`.
  meanwhile: >-
    A module that is loaded works until the next boot. The tool does not reboot the node.
  cure: >-
    Build it with `sudo dkms autoinstall`, then run `provisioner apply --limit NODE --allow reboot`.
    If the node does not need it, reboot the node yourself.
  prevention: >-
    Hold that module's package, and update it by its vendor's procedure.

updates.module_missing:
  impact: at_risk
  fix: by hand
  cause: >-
    An update could not build a third party's kernel module, and the node has been rebooted without
    it.
  evidence: >-
    Run `dkms status` on the node, and read `/var/log/provisioner/packages.log`.
  meanwhile: >-
    Whatever needs the module, such as a file system or a network, does not work.
  cure: >-
    Build it with `sudo dkms autoinstall`, or go back to the old kernel as docs/updates.md says. If
    the node does not need it, remove its package or its DKMS source from all kernels.
  prevention: >-
    Mend a failed update before anything reboots the node.

updates.kept:
  impact: drift
  fix: none
  cause: >-
    A part of the update is left out, because of the inventory, someone's hold, or a package that
    must stay. This is a warning.
  evidence: >-
    The summary names the setting or the packages.
  meanwhile: >-
    That part stays at its version, and the rest is updated.
  cure: >-
    None is needed. To update it too, change that setting, or have the hold released.
  prevention: >-
    Name only a branch in `driver.version`, and leave `toolkit.version` unset.

updates.unavailable:
  impact: drift
  fix: by hand
  traits: [limits_update]
  cause: >-
    Something newer has come out, and the node cannot take it. Most often the newest kernel has no
    module for the driver yet.
  evidence: >-
    The summary gives the reason. `apt-cache policy PACKAGE` or `dnf list --showduplicates PACKAGE`
    shows what is on offer.
  meanwhile: >-
    The node gets the newest versions that do work, and the rest of the update goes ahead.
  cure: >-
    Remove the cause or wait for the module, then run `provisioner apply --limit NODE --update
    kernel,driver --allow reboot`.
  prevention: >-
    Update the kernel and the driver together, and mirror whole repositories.

updates.unknown:
  impact: drift
  fix: by hand
  cause: >-
    A repository could not be read, so the update may have missed newer packages.
  evidence: >-
    Run `sudo apt-get update` or `sudo dnf makecache --refresh` on the node.
  meanwhile: >-
    The node gets what the other repositories offer.
  cure: >-
    Repair or remove that repository, then run `provisioner apply --limit NODE --update WHAT` again.
  prevention: >-
    Remove repositories that are no longer served.

updates.gone:
  impact: drift
  fix: stops
  traits: [version_gone]
  cause: >-
    The node cannot get a version that this run gives to like nodes. Usually the mirror has dropped
    it during the rollout.
  evidence: >-
    Run `apt-cache madison PACKAGE` or `dnf list --showduplicates PACKAGE` on the node.
  meanwhile: >-
    The node runs on as it is, and this run changes nothing more on it.
  cure: >-
    Run `provisioner apply --update WHAT --allow reboot` again. It takes all like nodes to what is
    newest then, including those that are done.
  prevention: >-
    Update from a snapshot of the mirror, or from one that keeps earlier versions.
