"""Kernel arguments, the IOMMU, and whether the machine can run others."""

import glob
import os
import re
from typing import List, Sequence

from provisioner.components.boot.probe import command_line, upcoming
from provisioner.remote.shell import Reply, read

_IOMMU = ("intel_iommu", "amd_iommu", "iommu")
# Where Intel's, AMD's, Arm's and virtio's firmware describe an IOMMU.
_TABLES = ("DMAR", "IVRS", "IORT", "VIOT")


def collect(names: Sequence[str] = ()) -> Reply:
    """Arguments can hold secrets, so only ours and those with one of `names` are passed on."""
    by_setting = command_line.added_arguments()
    removed = (read(command_line.REMOVED) or "").split()
    added = by_setting["args"] + by_setting["iommu"]
    shown = {*names, *_IOMMU, *map(command_line.name_of, added + removed)}

    def public(words: List[str]) -> List[str]:
        return [word for word in words if command_line.name_of(word) in shown]

    configured = command_line.configured(upcoming()) if names or added or removed else None
    cpu = dict(re.findall(r"(?m)^(vendor_id|flags)\s*: (.*)", read("/proc/cpuinfo") or ""))
    uses_drop_in = command_line.loader() == "grub"
    tables = "/sys/firmware/acpi/tables/"
    return {
        "names": sorted(shown),
        "running": public(command_line.words(read("/proc/cmdline") or "")),
        "configured": None if configured is None else public(configured),
        "ours": by_setting,
        "removed": removed,
        "durable": not uses_drop_in or read(command_line.DROP_IN) == command_line.drop_in(added),
        "vendor": cpu.get("vendor_id", ""),
        "flags": sorted({"vmx", "svm", "hypervisor"} & set(cpu.get("flags", "").split())),
        "kvm": os.path.exists("/sys/module/kvm") and os.path.exists("/dev/kvm"),
        "iommu_groups": len(glob.glob("/sys/kernel/iommu_groups/*")),
        "iommu_offered": not os.path.isdir(tables)
        or any(os.path.exists(tables + name) for name in _TABLES),
    }


SECTIONS = {"firmware": collect}
