"""All that stands between the next boot and a loaded driver, apart from the module itself."""

import glob
import os
import re
from typing import Dict, List, Optional, Sequence

from provisioner.components.boot.probe import command_line, initramfs, udev
from provisioner.packaging.node import package_manager
from provisioner.remote import modprobe
from provisioner.remote.shell import Reply, read

# The driver's module is plain `nvidia` everywhere else.
DEBIAN_NAMES = ("nvidia_current", "nvidia_current_open")
# Other arguments can hold secrets.
_ARGUMENTS = ("modprobe.blacklist", "module_blacklist", "vfio_pci.ids", "pci_stub.ids")


def collect(release: str, running: str, modinfo: Optional[str]) -> Reply:
    rules = modprobe.rules()
    index = (read(f"/lib/modules/{release}/modules.dep") or "").replace("-", "_")
    modules = [name for name in (*modprobe.RIVALS, *DEBIAN_NAMES) if f"/{name}.ko" in index]
    if re.search(r"/nvidia\w*_uvm\.ko", index):
        modules.append("nvidia_uvm")
    rivals_loaded = [name for name in modprobe.RIVALS if os.path.exists("/sys/module/" + name)]
    loaded = (read("/sys/module/nvidia/version") or "").strip()
    has_loaded_driver = (
        release == running and loaded in (modinfo or "").split() and not rivals_loaded
    )
    return {
        "rules": rules,
        "arguments": arguments_named(release, _ARGUMENTS),
        "overrides": {**_driverctl_overrides(), **udev.overrides()},
        "modules": modules,
        "rivals_loaded": rivals_loaded,
        "initramfs": initramfs.inspect(release, rules, has_loaded_driver),
        "boots_from_initramfs": bool(initramfs.path_of(running)),
        "missing_firmware": _missing_firmware(release, modinfo or ""),
    }


def arguments_named(release: str, names: Sequence[str]) -> List[str]:
    """Where the boot loader cannot be read, the running kernel's are the best guess."""
    is_installed = os.path.exists("/boot/vmlinuz-" + release)
    words = command_line.configured(release) if is_installed else None
    if words is None:
        words = command_line.words(read("/proc/cmdline") or "")
    return [word for word in words if command_line.name_of(word).replace("-", "_") in names]


def _driverctl_overrides() -> Dict[str, str]:
    """The driver that driverctl gives a device at each boot, by the file that says so."""
    return {path: (read(path) or "").strip()[:40] for path in glob.glob("/etc/driverctl.d/pci-*")}


def _missing_firmware(release: str, modinfo: str) -> Dict[str, str]:
    """The files that the module names and the kernel would not find, each with its package."""
    folders = [f"/lib/firmware/{tail}" for tail in (f"updates/{release}", "updates", release, "")]
    chosen = (read("/sys/module/firmware_class/parameters/path") or "").strip()
    if chosen:
        folders.append(chosen)
    missing = {}
    for name in re.findall(r"(?m)^firmware:\s*(\S+)", modinfo):
        paths = [os.path.join(f, name) + end for f in folders for end in ("", ".xz", ".zst")]
        if not any(os.path.isfile(path) and os.path.getsize(path) for path in paths):
            usual = "/lib/firmware/" + name
            missing[usual] = package_manager().owner(usual)
    return missing
