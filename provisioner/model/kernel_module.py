"""The driver's kernel module, in memory or on disk."""

import re
from dataclasses import dataclass
from functools import lru_cache

from provisioner.packaging.catalog import Flavor
from provisioner.remote.modinfo import serial


@dataclass(frozen=True)
class Module:
    version: str
    flavor: Flavor
    dkms: bool = False
    signer: str = ""
    serial: int | None = None  # of the signer's certificate

    @property
    def kind(self) -> str:
        """As the setting driver.modules names it."""
        return "dkms" if self.dkms else "prebuilt"


_VERSION = r"\d{3}(?:\.\d+)+"


# Across a fleet, most of these texts are the same.
@lru_cache(256)
def loaded_module(text: str | None) -> Module | None:
    """From /proc/driver/nvidia/version, whose layout differs between the flavours."""
    if not text:
        return None
    found = re.search(rf"^NVRM version:.*?\s({_VERSION})\s", text + "\n", re.MULTILINE)
    if not found:
        raise ValueError("/proc/driver/nvidia/version names no version")
    return Module(found[1], "open" if "Open Kernel Module" in text else "proprietary")


@lru_cache(256)
def module_on_disk(modinfo: str | None) -> Module | None:
    fields = dict(re.findall(r"(?m)^(\w+):[ \t]*(.*)$", modinfo or ""))
    if not fields.get("version"):
        return None
    flavor_is_open = "GPL" in fields.get("license", "")
    built_here = bool(
        re.search(r"/dkms/|/(extra|weak-updates)/nvidia\.ko", fields.get("filename", ""))
    )
    return Module(
        fields["version"],
        "open" if flavor_is_open else "proprietary",
        built_here,
        fields.get("signer", ""),
        serial(modinfo or ""),
    )
