"""The node's kernel arguments, its IOMMU, and whether it can run virtual machines."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class KernelFacts:
    names: list[str]  # only arguments with these names are known
    running: list[str]
    configured: list[str] | None  # for the next boot; None if not asked for, or not readable
    ours: Mapping[str, list[str]]  # under `args` and `iommu`
    removed: list[str]  # by us, since the node booted
    durable: bool  # whether ours would survive a rewrite of the boot menu
    vendor: str
    flags: list[str]
    kvm: bool
    iommu_groups: int
    iommu_offered: bool  # by the firmware's tables


def parse_kernel(raw: Raw) -> KernelFacts | None:
    """None for saved facts that lack the section."""
    return KernelFacts(**raw["firmware"]) if "firmware" in raw else None
