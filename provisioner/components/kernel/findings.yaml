# model/explanations.py describes the fields. After a change, run `make generate`.

iommu.off:
  impact: at_risk
  fix: reboot
  cause: >-
    The kernel does not use the IOMMU, although `kernel.iommu` asks for it.
  evidence: >-
    `ls /sys/kernel/iommu_groups` lists nothing, and `/proc/cmdline` has the kernel's arguments.
  meanwhile: >-
    Programs and containers run, but no GPU can be passed to a virtual machine.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`. If the summary names an argument that turns
    the IOMMU off, remove that first.
  prevention: >-
    Keep arguments such as `iommu=off` out of the node's image.

iommu.firmware:
  impact: at_risk
  fix: by hand
  cause: >-
    The firmware offers no IOMMU.
  evidence: >-
    `ls /sys/firmware/acpi/tables` shows no DMAR, IVRS or IORT table.
  meanwhile: >-
    Programs and containers run, but no GPU can be passed to a virtual machine.
  cure: >-
    Turn on VT-d, AMD-Vi or the SMMU in the firmware's setup, then run `provisioner apply --limit
    NODE --allow reboot`.
  prevention: >-
    Put that setting into the fleet's firmware profile, and check it after a firmware update.

kernel.arguments:
  impact: drift
  fix: safe
  traits: [explains_silent_gpus]
  cause: >-
    The next boot lacks a wanted kernel argument, or has one of ours that is no longer wanted.
  evidence: >-
    Read the default entry in `/boot/grub/grub.cfg`, or run `sudo grubby --info DEFAULT`.
  meanwhile: >-
    Nothing changes before the next boot, which would use the wrong arguments.
  cure: >-
    Run `provisioner apply --limit NODE`. Add `--allow reboot` to put the arguments into effect too.
  prevention: >-
    Set arguments in `kernel.args`, and keep other tools from rewriting them.

kernel.arguments_pending:
  impact: drift
  fix: reboot
  traits: [explains_silent_gpus]
  cause: >-
    The wanted kernel arguments are set for the next boot, and the running kernel has others.
  evidence: >-
    Compare `/proc/cmdline` with the boot loader's default entry.
  meanwhile: >-
    The node behaves as it did under the old arguments.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Pass `--allow reboot` to the run that changes `kernel.args`.

kernel.boot_loader:
  impact: drift
  fix: by hand
  traits: [explains_silent_gpus]
  cause: >-
    Kernel arguments are wanted, and neither GRUB nor grubby has an entry for the next kernel.
  evidence: >-
    Run `command -v update-grub grubby` and `cat /proc/cmdline` on the node.
  meanwhile: >-
    The node runs without the wanted arguments.
  cure: >-
    Set the arguments in the node's own boot loader and reboot it, then run `provisioner check
    --limit NODE`.
  prevention: >-
    Put the arguments into the image or the network boot configuration of such nodes.
