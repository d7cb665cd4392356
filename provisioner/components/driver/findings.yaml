# model/explanations.py describes the fields. After a change, run `make generate`.

driver.missing:
  impact: down
  fix: safe
  traits: [gpu_service, explains_silent_gpus, first_setup, driver_outage]
  cause: >-
    No NVIDIA driver is installed. The node was never provisioned, or its driver packages were
    removed.
  evidence: >-
    `ldconfig -p | grep libnvidia-ml` lists nothing on the node.
  meanwhile: >-
    CUDA programs find no device, and GPU containers do not start.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`. The installation is `safe`, and the reboot
    loads the new module.
  prevention: >-
    Leave `pin` on, so that the driver, its modules and the kernel change only together, through
    `apply`.

driver.incomplete:
  impact: at_risk
  fix: safe
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The driver is installed without `nvidia-smi` or `nvidia-persistenced`.
  evidence: >-
    Run `command -v nvidia-smi` and `systemctl cat nvidia-persistenced` on the node.
  meanwhile: >-
    CUDA programs can run, but the GPUs cannot be checked without `nvidia-smi`, and persistence mode
    is not set at boot without the daemon.
  cure: >-
    Run `provisioner apply --limit NODE`, which installs the missing tool at the driver's version.
  prevention: >-
    Let `apply` install the driver, or include its utilities in the node's image.

driver.version:
  impact: drift
  fix: reboot
  traits: [gpu_service, explains_silent_gpus, changes_version, driver_outage]
  cause: >-
    The installed driver is not the one that `driver.version` asks for. Either the inventory has
    changed, or something has upgraded the node.
  evidence: >-
    Compare `modinfo -F version nvidia` with `/proc/driver/nvidia/version`.
    `/var/log/apt/history.log` or `dnf history` shows who changed it.
  meanwhile: >-
    Jobs run on the other version, as long as the loaded module is that version too.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot` to install the inventory's version. To keep
    the installed one, change `driver.version` instead.
  prevention: >-
    Leave `pin` on, so that the driver, its modules and the kernel change only together, through
    `apply`.

driver.flavor:
  impact: drift
  fix: reboot
  traits: [gpu_service, explains_silent_gpus, changes_version, driver_outage]
  cause: >-
    The installed modules are open where proprietary ones are wanted, or the reverse.
  evidence: >-
    `modinfo -F license nvidia` prints `Dual MIT/GPL` for open modules and `NVIDIA` for proprietary
    ones.
  meanwhile: >-
    Jobs run if the GPUs support the installed flavour. Blackwell needs open modules, and GPUs
    before Turing need proprietary ones.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Leave `driver.flavor` at `auto`, which chooses a flavour that every GPU of the node supports.

driver.modules:
  impact: drift
  fix: reboot
  traits: [gpu_service, explains_silent_gpus, changes_version, driver_outage]
  cause: >-
    The modules are built by DKMS where `driver.modules` asks for prebuilt ones, or the reverse.
  evidence: >-
    Run `dkms status` and `modinfo -n nvidia` on the node.
  meanwhile: >-
    Jobs run as usual.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Leave `driver.modules` at `auto` unless the site needs one kind.

driver.module_missing:
  impact: down
  fix: safe
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The next kernel has no module of the driver's version, and no GPU answers now. Usually a kernel
    was installed without a matching module, or a DKMS build failed.
  evidence: >-
    Run `modinfo -k KERNEL nvidia` and `dkms status`, and read `make.log` under `/var/lib/dkms`.
  meanwhile: >-
    `nvidia-smi` cannot communicate with the driver, and every GPU job fails.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`. It builds or installs the module, and
    reboots only once the module is there.
  prevention: >-
    Leave `pin` on, so that the driver, its modules and the kernel change only together, through
    `apply`.

driver.next_boot:
  impact: at_risk
  fix: safe
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The GPUs work now, but the next kernel has no module of the driver's version.
  evidence: >-
    Run `modinfo -k KERNEL nvidia` for the kernel that the summary names, and `dkms status`.
  meanwhile: >-
    Nothing, until the next reboot brings the node back without GPUs.
  cure: >-
    Run `provisioner apply --limit NODE` before any reboot. Add `--allow reboot` if the plan needs a
    newer driver for that kernel.
  prevention: >-
    Leave `pin` on, so that the driver, its modules and the kernel change only together, through
    `apply`.

driver.not_loaded:
  impact: down
  fix: reboot
  traits: [gpu_service, explains_silent_gpus, mended_by_reboot, driver_outage]
  cause: >-
    The driver's module is installed, but not loaded.
  evidence: >-
    Run `lsmod | grep -e nvidia -e nouveau` and `journalctl -k -b | grep -i -e nvrm -e nvidia` on
    the node.
  meanwhile: >-
    `nvidia-smi` cannot communicate with the driver, and every GPU job fails.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`. If the kernel's log says why the module was
    refused, remove that cause first.
  prevention: >-
    Reboot after installing a driver by hand, and run `provisioner check` before a planned reboot.

driver.mismatch:
  impact: down
  fix: reboot
  traits: [gpu_service, explains_silent_gpus, mended_by_reboot, driver_outage]
  cause: >-
    The loaded module is not the installed one. The driver's packages were replaced, often by an
    unattended upgrade, and the node has not rebooted since.
  evidence: >-
    Compare `/proc/driver/nvidia/version` with `modinfo -F version nvidia`.
    `/var/log/apt/history.log` or `dnf history` shows the upgrade.
  meanwhile: >-
    Running jobs go on. When the versions differ, new jobs and containers fail with `Driver/library
    version mismatch`.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`. Reinstalling the driver does not help.
  prevention: >-
    Leave `pin` on, so that the driver, its modules and the kernel change only together, through
    `apply`.

driver.unresponsive:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The module is loaded, and no GPU answers.
  evidence: >-
    Run `nvidia-smi` and `journalctl -k -b | grep NVRM`, and look for `RmInitAdapter failed` or an
    Xid.
  meanwhile: >-
    `nvidia-smi` finds no devices, and every GPU job fails.
  cure: >-
    Remove the cause that the kernel's log gives, then drain the node and run `sudo systemctl
    reboot`. If the GPUs stay away, power-cycle it, and send the output of `sudo
    nvidia-bug-report.sh` to the vendor.
  prevention: >-
    Try a new driver or firmware on one node of each kind first.

driver.on_host:
  impact: at_risk
  fix: reboot
  traits: [gpu_service, explains_silent_gpus, first_setup, driver_outage]
  cause: >-
    The host has a driver of its own, although the GPUs are for the Operator's driver or for guests.
  evidence: >-
    List its packages with `dpkg -l '*nvidia*'` or `rpm -qa '*nvidia*'`.
  meanwhile: >-
    Once the host's module has the GPUs, neither the Operator's driver container nor a guest can
    take them.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`, which removes the packages and reboots if
    the module is loaded. To keep that driver, set `driver.owner: host`.
  prevention: >-
    Build these nodes from an image without an NVIDIA driver.

driver.still_loaded:
  impact: down
  fix: reboot
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The host's driver was removed, but its module is still in memory.
  evidence: >-
    Run `lsmod | grep nvidia` and `cat /proc/driver/nvidia/version` on the node.
  meanwhile: >-
    The old driver has no libraries left and the Operator's has not replaced it, so GPU pods do not
    start.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Pass `--allow reboot` to the run that hands a node over to the Operator.

driver.not_ours:
  impact: drift
  fix: stops
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    A package transaction would change a driver that `driver.owner: external` leaves to someone
    else.
  evidence: >-
    `provisioner plan --limit NODE` names the driver's packages that would change.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Have the driver's owner bring those packages up to date, or set `driver.owner: host`. Then run
    `provisioner apply --limit NODE`.
  prevention: >-
    Choose a `toolkit.version` that the external driver's packages allow.

kernel.compiler:
  impact: at_risk
  fix: safe
  cause: >-
    The next kernel was compiled with a GCC toolset, as Oracle's UEK is, and DKMS would use the
    system's older gcc for it. Only dkms 3.3 and later can be told otherwise.
  evidence: >-
    On the node, compare `grep CC_VERSION_TEXT /lib/modules/KERNEL/build/.config` with `gcc
    --version`, and run `grep -r build_environment /etc/dkms`.
  meanwhile: >-
    A module that is built keeps working. The build for the next kernel or driver can fail.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Keep other tools from removing our files in /etc/dkms, or set `build_environment` yourself.

packages.distro_kmod:
  impact: drift
  fix: stops
  cause: >-
    The node has AlmaLinux's own signed module, `nvidia-open-kmod`, and the driver would have to
    change. Or a transaction would bring that module beside NVIDIA's.
  evidence: >-
    Run `rpm -q nvidia-open-kmod kmod-nvidia-open` on the node.
  meanwhile: >-
    The driver stays as it is, and `apply` changes nothing on the node.
  cure: >-
    Drain the node, take our pins off with `pin: false`, and make the change with dnf. Or remove
    those packages, and run `provisioner apply --limit NODE --allow reboot` to get a DKMS module.
  prevention: >-
    Keep `driver.version` at the branch that AlmaLinux ships.

system.no_driver_image:
  impact: drift
  fix: stops
  cause: >-
    `driver.owner` is `operator`, and NVIDIA builds no driver container for the node's system.
  evidence: >-
    Run `cat /etc/os-release` on the node.
  meanwhile: >-
    A driver on the host is left in place. The Operator's driver pod could not pull its image.
  cure: >-
    Set `driver.owner: host`, then run `provisioner apply --limit NODE --allow reboot`. The Operator
    can still run everything but the driver.
  prevention: >-
    State `os` in the inventory, so that `validate` finds this.

driver.runfile:
  impact: at_risk
  fix: stops
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The driver came from a runfile or was copied by hand, and no package owns it.
  evidence: >-
    Look for `/usr/bin/nvidia-uninstall` and `/var/log/nvidia-installer.log` on the node.
  meanwhile: >-
    The driver may work, but nothing holds it to its kernel, and `apply` changes nothing on the
    node.
  cure: >-
    Drain the node, run `sudo nvidia-uninstall` on it, then run `provisioner apply --limit NODE
    --allow reboot`. To keep the runfile's driver, set `driver.owner: external`.
  prevention: >-
    Install drivers from packages only.

driver.unavailable:
  impact: drift
  fix: stops
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    No repository has the wanted driver. The summary lists the versions on offer.
  evidence: >-
    Run `apt-cache search libnvidia-compute` or `dnf list --showduplicates nvidia-driver-cuda` on
    the node.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Set `driver.version` to a version on offer, or change `driver.source`, then run `provisioner
    apply --limit NODE --allow reboot`.
  prevention: >-
    Name a branch rather than a full version, or mirror the version: distributions drop superseded
    ones.

driver.other_branch:
  impact: drift
  fix: stops
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    Asking for the wanted branch would install another. Ubuntu turns a retired branch's packages
    into transitional ones that lead to its successor.
  evidence: >-
    `apt-cache depends PACKAGE` shows where a package of the wanted branch leads.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Set `driver.version` to the branch that the summary names, or set `driver.source: nvidia`. Then
    run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Move to a new branch before the old one reaches its end of life.

driver.versions_differ:
  impact: drift
  fix: stops
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The transaction would install parts of the driver at different versions. A mirror may be half
    synchronised, or two repositories may offer the same package.
  evidence: >-
    Run `apt-cache policy PACKAGE` or `dnf list --showduplicates PACKAGE` for the package that the
    summary names.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Complete the mirror, or set `driver.source` to one source, then run `provisioner apply --limit
    NODE --allow reboot`.
  prevention: >-
    Take the driver from one repository, and publish a mirror only when it is complete.

driver.unsupported_gpu:
  impact: drift
  fix: stops
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The inventory's branch or flavour cannot run the node's GPUs. It is only a warning where a
    branch that does not list a GPU is seen to run it.
  evidence: >-
    `lspci -nn -d 10de:` lists the GPUs, and the summary says what they need.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Set `driver.version` or `driver.flavor` as the summary says, then run `provisioner apply --limit
    NODE --allow reboot`.
  prevention: >-
    Put each generation of GPU in a group with its own `driver.version`.

driver.untrusted_module:
  impact: at_risk
  fix: reboot
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    Secure Boot would refuse the driver's module, because the firmware does not trust its signer.
  evidence: >-
    Run `modinfo -F signer nvidia` and `mokutil --list-enrolled` on the node.
  meanwhile: >-
    A module that is already loaded works until the next reboot. After that, loading fails with `Key
    was rejected by service`, and there are no GPUs.
  cure: >-
    Set `secure_boot.console` or `secure_boot.mok_password`, then run `provisioner apply --limit
    NODE --allow reboot` to enroll the key. On Ubuntu, the same command can switch to signed
    prebuilt modules, which need no key.
  prevention: >-
    Use prebuilt modules, or enroll one key for the fleet with `secure_boot.signing`.

driver.blocked:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    A modprobe rule or a kernel argument keeps NVIDIA's driver from loading at boot. The node is not
    rebooted while it is there.
  evidence: >-
    The summary gives the file and line. `modprobe --showconfig | grep nvidia` shows the rules in
    force.
  meanwhile: >-
    A loaded driver works until the next reboot. After that, `nvidia-smi` cannot reach the driver,
    or CUDA fails for want of `nvidia_uvm`.
  cure: >-
    Remove the line or the argument, then run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Do not run `prime-select intel` on a GPU node, and keep hardening profiles from blocking the
    `nvidia` modules.

driver.firmware:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The firmware that the driver loads into the GPUs is missing from `/lib/firmware`. The node is
    not rebooted without it.
  evidence: >-
    Run `modinfo -F firmware nvidia`, and `dmesg | grep -i firmware` on the node.
  meanwhile: >-
    GPUs that are running go on. Any that the driver has to start, as after a reboot, gives `No
    devices were found`.
  cure: >-
    Reinstall the package that the summary names, with `sudo apt-get install --reinstall PACKAGE` or
    `sudo dnf reinstall PACKAGE`. If the GPUs still do not answer, reboot the node.
  prevention: >-
    Keep `/lib/firmware/nvidia` out of the clean-up steps that shrink an image.

driver.stray_library:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The loader gives programs an NVML or CUDA library that is not the driver's. It is often left by
    a runfile, or is one of the CUDA toolkit's stubs.
  evidence: >-
    Run `ldconfig -p | grep -E 'libcuda|libnvidia-ml'`, and ask `dpkg -S` or `rpm -qf` who owns each
    file.
  meanwhile: >-
    `nvidia-smi` reports a version mismatch, or CUDA programs fail with error 34 or 803. A reboot
    does not help.
  cure: >-
    Delete the file if no package owns it, or take its folder out of `/etc/ld.so.conf.d` or
    `/etc/environment`. Then run `sudo ldconfig`.
  prevention: >-
    Remove a runfile's driver with `nvidia-uninstall`, and never put CUDA's `stubs` folder on the
    loader's path.

driver.library_missing:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The driver's `libcuda.so.1` cannot be found, although NVML can.
  evidence: >-
    Run `ldconfig -p | grep libcuda` on the node.
  meanwhile: >-
    `nvidia-smi` works, but every CUDA program says that it finds no driver.
  cure: >-
    Reinstall the package that the summary names, with `sudo apt-get install --reinstall PACKAGE` or
    `sudo dnf reinstall PACKAGE`.
  prevention: >-
    Remove the driver's files only through the package manager.

driver.uvm:
  impact: down
  fix: safe
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    The `nvidia_uvm` module is not loaded, or its device nodes are missing or wrong.
  evidence: >-
    Run `lsmod | grep nvidia_uvm` and `ls -l /dev/nvidia-uvm*` on the node.
  meanwhile: >-
    `nvidia-smi` works, but CUDA fails with an unknown error in containers and for ordinary users.
    It starts to work once root has run a CUDA program.
  cure: >-
    Run `provisioner apply --limit NODE`, which loads the module, makes the nodes, and installs a
    unit that does so at every boot.
  prevention: >-
    Leave `provisioner-nvidia-devices.service` enabled.

driver.uvm_next_boot:
  impact: at_risk
  fix: safe
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    `nvidia_uvm` would not be loaded at the next boot: nothing loads it, or the next kernel lacks
    it.
  evidence: >-
    Run `grep -r nvidia.uvm /usr/lib/udev/rules.d /etc/udev/rules.d /etc/modules-load.d` and
    `modinfo -k KERNEL nvidia-uvm`.
  meanwhile: >-
    Nothing, until CUDA fails after a reboot while `nvidia-smi` works.
  cure: >-
    Run `provisioner apply --limit NODE`. If the kernel lacks the module, reinstall the package of
    the driver's modules first.
  prevention: >-
    Leave the driver's udev rules and `provisioner-nvidia-devices.service` in place.

driver.device_nodes:
  impact: down
  fix: safe
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    `/dev/nvidiactl` or a GPU's own device node was missing when the node was probed.
  evidence: >-
    Run `ls -l /dev/nvidia*` after a boot. `nvidia-smi` makes the nodes when root runs it, as the
    probe does.
  meanwhile: >-
    CUDA fails for ordinary users after each boot, until root has used the GPUs.
  cure: >-
    Run `provisioner apply --limit NODE`, which installs a unit that makes the nodes at every boot
    if they are still missing.
  prevention: >-
    Keep `persistence` on, since its daemon makes the nodes when it starts.

driver.device_access:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, driver_outage]
  cause: >-
    Only root may open the GPUs' device nodes.
  evidence: >-
    Run `ls -l /dev/nvidia*` and `grep DeviceFile /proc/driver/nvidia/params` on the node.
  meanwhile: >-
    Other users get `Insufficient Permissions` from `nvidia-smi`, and no device from CUDA.
  cure: >-
    Run `sudo chmod 666 /dev/nvidia*`, and remove the module option or udev rule that closed them.
    To keep the GPUs for one group, set `NVreg_DeviceFileGID` as well as the mode.
  prevention: >-
    Exempt the GPUs' nodes from hardening profiles.
