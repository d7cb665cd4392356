# model/explanations.py describes the fields. After a change, run `make generate`.

fabric_manager.missing:
  impact: down
  fix: safe
  traits: [gpu_service]
  cause: >-
    The node has NVSwitches, and lacks Fabric Manager or a package that it needs for NVLink 5.
  evidence: >-
    Run `systemctl status nvidia-fabricmanager`, and `dpkg -l '*fabric*' nvlsm` or `rpm -qa
    '*fabric*' nvlsm`.
  meanwhile: >-
    `nvidia-smi` lists the GPUs, but CUDA fails with error 802, `system not yet initialized`.
  cure: >-
    Run `provisioner apply --limit NODE`, which installs it at the driver's version and starts it.
  prevention: >-
    Leave `fabric_manager.enabled` at its default, so that it is installed with the driver.

fabric_manager.version:
  impact: down
  fix: restart
  traits: [gpu_service]
  cause: >-
    Fabric Manager's version is not exactly the driver's, so it refuses to start.
  evidence: >-
    Compare `nv-fabricmanager --version` with `/proc/driver/nvidia/version`, and read `journalctl -u
    nvidia-fabricmanager -b`.
  meanwhile: >-
    A Fabric Manager that started before the change runs on. Without one, CUDA fails with error 802,
    `system not yet initialized`.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Leave `pin` on, which holds Fabric Manager together with the driver.

fabric_manager.unavailable:
  impact: drift
  fix: stops
  traits: [gpu_service]
  cause: >-
    No repository has Fabric Manager at the wanted driver's version, so neither is touched.
  evidence: >-
    The summary lists the versions on offer. Ubuntu builds it only for its `-server` drivers.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Set `driver.version` to a version that has both, or change `driver.source`. Then run
    `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Mirror Fabric Manager together with each driver.

fabric_manager.stopped:
  impact: down
  fix: safe
  traits: [gpu_service]
  cause: >-
    The node has NVSwitches, and Fabric Manager is not running.
  evidence: >-
    Run `systemctl status nvidia-fabricmanager` and `journalctl -u nvidia-fabricmanager -b`, and
    read `/var/log/fabricmanager.log`.
  meanwhile: >-
    `nvidia-smi` lists the GPUs, but new CUDA programs fail with error 802, `system not yet
    initialized`.
  cure: >-
    Run `provisioner apply --limit NODE`, with `--allow restart` if the GPUs are in use. If the unit
    is masked, run `sudo systemctl unmask nvidia-fabricmanager` first.
  prevention: >-
    Keep the unit enabled, and leave `pin` on so that its version stays the driver's.

fabric_manager.mode:
  impact: at_risk
  fix: restart
  traits: [gpu_service]
  cause: >-
    Fabric Manager is not configured for the mode that `fabric_manager.mode` names.
  evidence: >-
    Read `FABRIC_MODE` in `/usr/share/nvidia/nvswitch/fabricmanager.cfg`.
  meanwhile: >-
    When it runs with that file, either no partition can be activated for a virtual machine, or the
    host's GPUs wait for a partition.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Change the mode only in the inventory, and run `provisioner check` after reinstalling the
    package, which can replace the file.

fabric_manager.socket:
  impact: down
  fix: restart
  traits: [gpu_service]
  cause: >-
    Fabric Manager runs in partitioned mode, but does not listen on `fabric_manager.socket`.
  evidence: >-
    Run `ss -xl` and `journalctl -u nvidia-fabricmanager -b` on the node.
  meanwhile: >-
    No partition can be activated, so new virtual machines do not get working GPUs.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Keep cleaning jobs away from the socket's folder.

fabric_manager.next_boot:
  impact: at_risk
  fix: safe
  traits: [gpu_service]
  cause: >-
    Fabric Manager would not start at the next boot. Its unit is disabled, or its socket's folder or
    `ib_umad` is not set up for boot.
  evidence: >-
    Run `systemctl is-enabled nvidia-fabricmanager`, and look in `/etc/tmpfiles.d` and
    `/etc/modules-load.d`.
  meanwhile: >-
    Nothing, until the next reboot, after which CUDA fails with error 802.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Start it with `systemctl enable --now`, or leave that to `apply`.

fabric_manager.unhealthy:
  impact: down
  fix: restart
  traits: [gpu_service]
  cause: >-
    A GPU has not joined the NVLink fabric, or its state could not be read.
  evidence: >-
    Read the Fabric block of `nvidia-smi -q`, and `journalctl -u nvidia-fabricmanager -b`.
  meanwhile: >-
    CUDA fails to initialise on a GPU that is not in the fabric.
  cure: >-
    Set `fabric_manager.reset_gpus: true` and run `provisioner apply --limit NODE --allow restart`
    while the GPUs are idle, or drain and reboot the node.
  prevention: >-
    Do not restart Fabric Manager under running jobs. Report a GPU that drops out repeatedly to the
    vendor.

fabric_manager.no_switch:
  impact: at_risk
  fix: by hand
  traits: [gpu_service]
  cause: >-
    The inventory expects NVSwitches, and the node shows none.
  evidence: >-
    Run `lspci -nn -d 10de:` on the node, where NVSwitches before NVLink 5 appear as bridges.
  meanwhile: >-
    A node that never had any is not affected. On one whose switches have gone, jobs have no NVLink,
    or CUDA does not start.
  cure: >-
    Correct the node's `fabric_manager` settings. If it should have switches, drain it and run
    `ipmitool chassis power cycle`.
  prevention: >-
    Set `fabric_manager` only for the group that has NVSwitches, and pass the switches to a virtual
    machine along with the GPUs.

fabric_manager.kernel_module:
  impact: at_risk
  fix: safe
  traits: [gpu_service]
  cause: >-
    Fabric Manager needs the module `ib_umad` on NVLink 5 boards, and the next kernel was installed
    without it. Ubuntu has it in `linux-modules-extra`.
  evidence: >-
    Run `modinfo -k RELEASE ib_umad`.
  meanwhile: >-
    On that kernel Fabric Manager cannot start, and CUDA fails with error 802.
  cure: >-
    Run `provisioner apply --limit NODE`, which installs the package if it is on offer.
  prevention: >-
    Install `linux-image-generic` on such boards, and not `linux-image-virtual`.
