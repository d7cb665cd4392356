"""Whether nvidia-peermem is loaded, what loads it at boot, and whether it could load."""

import glob
import os
import re
from typing import Iterable, List, Optional

from provisioner.components.boot.probe import upcoming
from provisioner.remote import evidence, modprobe
from provisioner.remote.boot_files import active_lines, boot_files
from provisioner.remote.boot_unit import PEER_MEMORY
from provisioner.remote.shell import Reply, must, read, run

BOOT_SCRIPT = "#!/bin/sh\n# Managed by provisioner.\nexec modprobe nvidia-peermem\n"
LOADED = "/sys/module/nvidia_peermem"
_SYMBOL = "ib_register_peer_memory_client"
_NAME = r"nvidia([-_]current)?([-_]open)?[-_]peermem"
_LOADS = re.compile(
    rf"^{_NAME}$|\b(modprobe|insmod|softdep)\b(?![^;&|]*\s(-[a-z]*r[a-z]*|--remove)\s)[^;&|]*{_NAME}"
)


def collect(wanted: bool = False) -> Reply:
    """Unless it is `wanted`, a program is run only if the module has failed to load."""
    is_loaded = os.path.exists(LOADED)
    lists = ["/etc/modules", *modprobe.files_in_force("modules-load.d/*.conf")]
    loader = _loader([*lists, *boot_files()] if wanted or is_loaded else lists)
    running = (read("/proc/sys/kernel/osrelease") or "").strip()
    return {
        "loaded": is_loaded,
        "loader": loader,
        "has_unit": bool(PEER_MEMORY.fault(None)),
        "log": kernel_lines() if (wanted or loader) and not is_loaded else [],
        "kernels": {each: _kernel(each) for each in {running, upcoming()}} if wanted else None,
    }


def _loader(paths: Iterable[str]) -> Optional[str]:
    """Our own unit counts only while it is whole."""
    if not PEER_MEMORY.fault(BOOT_SCRIPT):
        return PEER_MEMORY.unit_path
    for path in paths:
        if PEER_MEMORY.name in path:
            continue
        lines = active_lines(path)
        if "/modprobe.d/" in path:
            # A rule about the module itself runs only once something else asks for that.
            lines = [line for line in lines if re.match(r"(softdep|install)\s+nvidia\s", line)]
        if any(map(_LOADS.search, lines)):
            return path
    return None


def kernel_lines() -> List[str]:
    log = run(["dmesg", "--notime"]).out
    return evidence.quoted(line for line in log.splitlines() if re.search(_NAME, line))


def _kernel(release: str) -> Reply:
    folder = f"/lib/modules/{release}"
    found = re.search(rf"(?m)^((\S*/)?{_NAME}\.ko[.\w]*):", read(folder + "/modules.dep") or "")
    path = os.path.join(folder, found.group(1)) if found else ""
    depends = must(["modinfo", "--field=depends", path], 60) if os.path.exists(path) else None
    return {
        "depends": depends and depends.strip(),
        "has_interface": f"symbol:{_SYMBOL} " in (read(folder + "/modules.symbols") or ""),
        "can_build": any(f"\t{_SYMBOL}\t" in (read(each) or "") for each in _symbol_lists(release)),
    }


def _symbol_lists(release: str) -> List[str]:
    """Where the driver's conftest.sh looks for the interface, as it builds the module."""
    folders = [
        f"/lib/modules/{release}/build",
        f"/usr/src/ofa_kernel/*/{release}",
        f"/usr/src/ofa_kernel/{release}",
        "/usr/src/ofa_kernel/default",
        "/var/lib/dkms/mlnx-ofed-kernel/*/build",
    ]
    return [path for folder in folders for path in glob.glob(folder + "/Module.symvers")]


SECTIONS = {"peer_memory": collect}
