"""A node's kernel arguments, IOMMU, fabric and CDI specs. Saved facts may lack each of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Raw = Mapping[str, Any]


@dataclass(frozen=True)
class Firmware:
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


@dataclass(frozen=True)
class Fabric:
    config: str = ""
    settings: Mapping[str, str] | None = None
    listens: bool = False
    socket_folder: str | None = None  # our tmpfiles entry
    has_umad: bool = False
    query: Raw | None = None


@dataclass(frozen=True)
class Passthrough:
    specs: Mapping[str, list[str]]
    dcgm: list[str] | None  # None if not asked for
