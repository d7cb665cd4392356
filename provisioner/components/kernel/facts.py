"""The node's kernel arguments, its IOMMU, and whether it can run virtual machines."""

from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class KernelFacts:
    names: list[str]  # only arguments with these names are known
    running: list[str]
    configured: list[str] | None  # for the next boot; None if not asked for, or not readable
    added_args: list[str]  # by this tool, for kernel.args
    added_iommu: list[str]  # by this tool, for kernel.iommu
    removed: list[str]  # by this tool, since the node booted
    durable: bool  # whether the added arguments would survive a rewrite of the boot menu
    vendor: str  # of the CPU
    flags: list[str]  # those of the CPU's that concern virtualisation
    kvm: bool
    iommu_groups: int
    iommu_offered: bool  # by the firmware's tables


def parse_kernel(reply: Raw) -> KernelFacts:
    fields = dict(reply["firmware"])
    added = fields.pop("ours")
    return KernelFacts(added_args=added["args"], added_iommu=added["iommu"], **fields)
