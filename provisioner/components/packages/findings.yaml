# model/explanations.py describes the fields. After a change, run `make generate`.

packages.interrupted:
  impact: at_risk
  fix: safe
  cause: >-
    Packages of the GPU stack are half installed, because a transaction was cut off or a package's
    script failed.
  evidence: >-
    Run `sudo dpkg --audit` or `sudo dnf check`, and read `/var/log/provisioner/packages.log`.
  meanwhile: >-
    The loaded driver goes on, but other package work fails, and the node may not have a module
    after a reboot.
  cure: >-
    Run `provisioner apply --limit NODE`, with the `--allow` that the plan asks for.
  prevention: >-
    Keep room in `/boot` and `/var`, and do not reboot a node while it installs packages.

packages.unsolvable:
  impact: drift
  fix: stops
  cause: >-
    The package manager cannot solve the transaction. The summary quotes its reason.
  evidence: >-
    Run `provisioner plan --limit NODE`, and `apt-cache policy PACKAGE` or `dnf repoquery --info
    PACKAGE` for the packages that it names.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Remove the conflicting package, hold or repository, then run `provisioner apply --limit NODE`.
  prevention: >-
    Take all of the driver's packages from one repository.

packages.held:
  impact: drift
  fix: stops
  cause: >-
    Someone else's hold is on a package that has to change. The tool never lifts such a hold.
  evidence: >-
    Run `apt-mark showhold` or `dnf versionlock list` on the node.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Ask whoever placed it, run `sudo apt-mark unhold PACKAGE` or `sudo dnf versionlock delete
    PACKAGE`, then run `provisioner apply --limit NODE`.
  prevention: >-
    Leave the holds on the GPU stack to `pin`.

packages.removes:
  impact: drift
  fix: stops
  cause: >-
    The transaction would remove software that is not part of the driver, or Fabric Manager.
  evidence: >-
    The summary names the packages, and `apt-cache depends PACKAGE` or `rpm -q --requires PACKAGE`
    shows what ties them to the driver.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Upgrade them, or remove them with `sudo apt-get remove PACKAGE` or `sudo dnf remove PACKAGE`.
    Then run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Avoid packages that depend on one driver version, such as the `cuda` metapackage. `cuda-toolkit`
    does not.

packages.damaged:
  impact: at_risk
  fix: stops
  cause: >-
    Packages are recorded as installed, but their files are gone.
  evidence: >-
    Run `sudo dpkg --verify` or `sudo rpm -Va '*nvidia*'` on the node.
  meanwhile: >-
    Whatever needs the missing files fails, and `apply` changes nothing on the node.
  cure: >-
    Run `sudo apt-get install --reinstall PACKAGE=VERSION` or `sudo dnf reinstall PACKAGE`, then
    `provisioner apply --limit NODE`.
  prevention: >-
    Do not run NVIDIA's runfile or `nvidia-uninstall` on a node with a packaged driver.

packages.no_rollback:
  impact: drift
  fix: by hand
  traits: [no_rollback]
  cause: >-
    No repository has the version that is being replaced, so the upgrade could not be undone. This
    is a warning, and the upgrade waits for consent.
  evidence: >-
    Run `apt-cache madison PACKAGE` or `dnf list --showduplicates PACKAGE` on the node.
  meanwhile: >-
    The node stays on its present version.
  cure: >-
    Add the old version to a mirror, or run `provisioner apply --limit NODE --allow reboot
    --no-rollback`.
  prevention: >-
    Mirror each version that you deploy.

packages.no_successor:
  impact: drift
  fix: stops
  cause: >-
    A package that follows the driver's version, such as the GL libraries or IMEX, would be lost:
    the wanted driver has no package for the same job, or the solver would remove it.
  evidence: >-
    The summary names the packages. Run `apt-cache search NAME` or `dnf repoquery 'NAME*'`, without
    the branch in the name.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Add the successor to your mirror, choose a `driver.version` that has it, or remove the package
    if the node does not need it. Then run `provisioner apply --limit NODE`.
  prevention: >-
    Mirror whole repositories, and run `provisioner plan` before a change of `driver.version`.

packages.unplanned_module:
  impact: drift
  fix: stops
  cause: >-
    A dependency would bring a kernel module other than the chosen one: DKMS beside prebuilt
    modules, or the other flavour.
  evidence: >-
    Run `apt-cache rdepends --installed PACKAGE` or `rpm -q --whatrequires PACKAGE` for the driver's
    metapackages.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Remove the metapackage that insists on it, or set `driver.modules` and `driver.flavor` to match.
    Then run `provisioner apply --limit NODE`.
  prevention: >-
    Install the parts that the node needs, without `cuda-drivers` metapackages.

packages.metapackage_dropped:
  impact: drift
  fix: none
  cause: >-
    Ubuntu's `nvidia-driver` and `nvidia-headless` metapackages need DKMS unless the modules' own
    metapackage is installed, and that one has moved on to a newer kernel.
  evidence: >-
    Run `provisioner plan --limit NODE`, which lists every package that comes and goes.
  meanwhile: >-
    Nothing is lost: the metapackage holds no files, and each of its parts gets its successor.
  cure: >-
    None is needed. Once the node is on the newest kernel, `sudo apt-get install` brings it back.
  prevention: >-
    Keep the kernel current, or use `driver.modules: dkms`.

packages.stranded_modules:
  impact: at_risk
  fix: safe
  traits: [strands_modules]
  cause: >-
    The kernel that would boot next lacks a third party's module that the node has now, such as
    OFED's, Lustre's or nvidia-fs.
  evidence: >-
    Compare `dkms status`, and the folders `updates` and `extra` in `/lib/modules/RELEASE`, for the
    two kernels.
  meanwhile: >-
    All works until the node boots that kernel, and then its network or storage may not. The tool
    neither moves the kernel nor reboots.
  cure: >-
    Run `provisioner apply --limit NODE` if a package on offer has the module. Otherwise build it
    for that kernel, or delete its file if it is not needed. While that kernel is not installed yet,
    `kernel.upgrade: never` keeps the node on its own.
  prevention: >-
    Take such modules from a repository, or through DKMS with `AUTOINSTALL=yes`, and leave `pin` on.
