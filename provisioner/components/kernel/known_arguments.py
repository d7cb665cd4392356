"""Kernel arguments."""

# By the CPU's vendor. AMD's and Arm's IOMMUs start by themselves: `amd_iommu=on` does not exist.
IOMMU_ON = {"GenuineIntel": ("intel_iommu=on", "iommu=pt")}
IOMMU_OFF = ("intel_iommu=off", "amd_iommu=off", "iommu=off")
RESERVED = ("root", "init", "rdinit", "initrd", "ro", "rw", "BOOT_IMAGE")
