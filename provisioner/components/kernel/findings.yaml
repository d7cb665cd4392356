# The fields are described in __init__.py. After a change, run `make docs`.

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
