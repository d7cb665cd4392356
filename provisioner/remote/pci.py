"""The PCI bus, as sysfs shows it."""

import glob
import os
from typing import List

from provisioner.remote.shell import read

NVIDIA = "0x10de"
MELLANOX = "0x15b3"
NVSWITCH_CLASS = "0x068000"


def devices(*vendors: str) -> List[str]:
    """The sysfs folder of each device of these vendors, or of every device if none is named."""
    paths = sorted(glob.glob("/sys/bus/pci/devices/*"))
    return [path for path in paths if not vendors or attribute(path, "vendor") in vendors]


def as_in_sysfs(address: str) -> str:
    """nvidia-smi spells a bus address in capitals, and with eight digits for the domain."""
    domain, _, rest = address.partition(":")
    return f"{int(domain, 16):04x}:{rest.lower()}"


def attribute(device: str, name: str) -> str:
    return (read(f"{device}/{name}") or "").strip()


def is_gpu(device: str) -> bool:
    return attribute(device, "class").startswith("0x03")


def bound_driver(device: str) -> str:
    """The name of the kernel driver that has the device, if one does."""
    link = device + "/driver"
    return os.path.basename(os.readlink(link)) if os.path.islink(link) else ""
