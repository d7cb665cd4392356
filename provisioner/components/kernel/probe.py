"""Kernel arguments, the IOMMU, and whether the machine can run others."""

import glob
import os
import re
from typing import List, Sequence

from provisioner.components.boot import probe as kernel
from provisioner.components.boot.probe import command_line as arguments
from provisioner.remote.shell import Reply, read

_IOMMU = ("intel_iommu", "amd_iommu", "iommu")
# Where Intel's, AMD's, Arm's and virtio's firmware describe an IOMMU.
_TABLES = ("DMAR", "IVRS", "IORT", "VIOT")


def collect(names: Sequence[str] = ()) -> Reply:
    """Arguments can hold secrets, so only ours and those with one of `names` are passed on."""
    ours, removed = arguments.ours(), (read(arguments.REMOVED) or "").split()
    added = ours["args"] + ours["iommu"]
    shown = {*names, *_IOMMU, *map(arguments.name_of, added + removed)}

    def public(words: List[str]) -> List[str]:
        return [word for word in words if arguments.name_of(word) in shown]

    configured = arguments.configured(kernel.upcoming()) if names or added or removed else None
    cpu = dict(re.findall(r"(?m)^(vendor_id|flags)\s*: (.*)", read("/proc/cpuinfo") or ""))
    tables = "/sys/firmware/acpi/tables/"
    return {
        "names": sorted(shown),
        "running": public(arguments.words(read("/proc/cmdline") or "")),
        "configured": None if configured is None else public(configured),
        "ours": ours,
        "removed": removed,
        "durable": arguments.loader() != "grub"
        or read(arguments.DROP_IN) == arguments.drop_in(added),
        "vendor": cpu.get("vendor_id", ""),
        "flags": sorted({"vmx", "svm", "hypervisor"} & set(cpu.get("flags", "").split())),
        "kvm": os.path.exists("/sys/module/kvm") and os.path.exists("/dev/kvm"),
        "iommu_groups": len(glob.glob("/sys/kernel/iommu_groups/*")),
        "iommu_offered": not os.path.isdir(tables)
        or any(os.path.exists(tables + name) for name in _TABLES),
    }


SECTIONS = {"firmware": collect}
