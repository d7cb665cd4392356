# model/explanations.py describes the fields. After a change, run `make generate`.

kernel.nouveau_allowed:
  impact: at_risk
  fix: safe
  traits: [explains_silent_gpus]
  cause: >-
    nouveau, or its successor nova_core, is not blacklisted, so it can take the GPUs at boot.
  evidence: >-
    Run `modprobe --showconfig | grep -E 'nouveau|nova'` and `cat /proc/cmdline` on the node.
  meanwhile: >-
    Nothing, until a boot in which nouveau loads first and keeps NVIDIA's driver from the GPUs.
  cure: >-
    Run `provisioner apply --limit NODE`, which blacklists both and rebuilds the initramfs.
  prevention: >-
    Keep other configuration tools from removing the blacklist from `/etc/modprobe.d`.

kernel.nouveau_in_initramfs:
  impact: at_risk
  fix: safe
  traits: [explains_silent_gpus]
  cause: >-
    The next kernel's initramfs has nouveau or nova_core, and lacks the blacklist.
  evidence: >-
    List it with `lsinitramfs /boot/initrd.img-KERNEL` or `lsinitrd --kver KERNEL`, and search for
    nouveau.
  meanwhile: >-
    Nothing, until the next boot loads nouveau before the root file system's blacklist is read.
  cure: >-
    Run `provisioner apply --limit NODE`, which rebuilds the initramfs.
  prevention: >-
    Rebuild the initramfs after every change to `/etc/modprobe.d`.

kernel.nouveau_loaded:
  impact: down
  fix: reboot
  traits: [explains_silent_gpus]
  cause: >-
    nouveau or nova_core is loaded, and keeps NVIDIA's driver from a GPU.
  evidence: >-
    `lspci -nnk -d 10de:` shows the driver that each GPU is bound to.
  meanwhile: >-
    The GPUs that nouveau holds are missing from `nvidia-smi`, and the Operator's driver container
    cannot start.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`. Unloading nouveau from a running node can
    crash it.
  prevention: >-
    Blacklist nouveau in the node's image, or let `apply` finish with its reboot.

kernel.outdated:
  impact: drift
  fix: reboot
  traits: [explains_silent_gpus, changes_version]
  cause: >-
    The node moves to a newer kernel, because the driver needs it or `kernel.upgrade` is `full`.
  evidence: >-
    `provisioner plan --limit NODE` shows both kernels and the packages.
  meanwhile: >-
    The node runs its present kernel until it is rebooted.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Set `kernel.upgrade: never` to be refused instead, and mirror the headers or modules of the
    kernel that you want to keep.

kernel.unsupported:
  impact: at_risk
  fix: stops
  traits: [explains_silent_gpus]
  cause: >-
    Neither a prebuilt module nor headers can be had for the kernel. The summary names kernels that
    would work.
  evidence: >-
    Run `apt-cache policy linux-headers-KERNEL` or `dnf list --showduplicates kernel-devel` on the
    node.
  meanwhile: >-
    A driver that is loaded goes on working, but no new module can be built, and `apply` changes
    nothing on the node.
  cure: >-
    Set `kernel.upgrade: if-needed`, or install one of the named kernels and make it the default.
    Then run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Mirror the headers of every kernel in use, since archives drop old ones.

kernel.headers_gone:
  impact: at_risk
  fix: reboot
  traits: [explains_silent_gpus]
  cause: >-
    The driver container can get headers for the next kernel, but not for the running one.
  evidence: >-
    Compare `uname -r` with `apt-cache search linux-headers` or `dnf list --showduplicates
    kernel-devel`.
  meanwhile: >-
    A driver pod that is running goes on. One that starts anew cannot build its module, and the node
    then has no GPUs.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Mirror the headers of every kernel in use, since archives drop old ones.

kernel.headers_unknown:
  impact: at_risk
  fix: stops
  traits: [explains_silent_gpus]
  cause: >-
    The repository with the kernel's headers did not answer, so it is unknown whether the driver
    container can build.
  evidence: >-
    The summary quotes the error. `sudo apt-get update` or `sudo dnf makecache` on the node repeats
    it.
  meanwhile: >-
    A driver pod that is running goes on, and one that starts anew may fail on the same repository.
  cure: >-
    Restore the repository or the node's proxy, then run `provisioner check --limit NODE`.
  prevention: >-
    Keep a mirror of the distribution's archive near the nodes.

kernel.initramfs:
  impact: at_risk
  fix: safe
  traits: [explains_silent_gpus]
  cause: >-
    The next kernel's initramfs holds another version of the driver or a claim on the GPUs that has
    since been removed, cannot be read, or is missing.
  evidence: >-
    List it with `lsinitramfs /boot/initrd.img-KERNEL` or `lsinitrd --kver KERNEL`, and search for
    `nvidia.ko`.
  meanwhile: >-
    Every boot loads the old module before the new one can load, so the version mismatch outlives
    reboots. A claim gives the GPUs to vfio-pci again. Without a readable image, the node may not
    boot at all.
  cure: >-
    Run `provisioner apply --limit NODE`, which rebuilds it.
  prevention: >-
    Rebuild the initramfs after each change of driver, or leave the `nvidia` modules out of it.

kernel.gpu_claimed:
  impact: at_risk
  fix: by hand
  traits: [explains_silent_gpus]
  cause: >-
    vfio-pci, pci-stub, a driverctl override or a udev rule takes a GPU at boot, before NVIDIA's
    driver can. The node is not rebooted while that holds.
  evidence: >-
    The summary gives the file and line. `lspci -nnk -d 10de:` shows the driver that each GPU has
    now.
  meanwhile: >-
    After a boot, that GPU is missing from `nvidia-smi`.
  cure: >-
    Remove the setting, then run `provisioner apply --limit NODE --allow reboot`, which rebuilds an
    initramfs that still has it.
  prevention: >-
    When a node stops serving virtual machines, remove its passthrough settings too.
