"""The guard's two files: what they should say, and whether they still do."""

import glob
import os
import re
from typing import Dict, List, Optional

from provisioner.remote import dcgm_names, journal
from provisioner.remote.shell import Reply, read

# apt reads its files in order, and the last value of a setting counts.
UNATTENDED_UPGRADES = "/etc/apt/apt.conf.d/99provisioner"
NEEDRESTART = "/etc/needrestart/conf.d/provisioner.conf"
RECORD = "update_guard"  # in the journal
_AUTOMATIC_REBOOT = re.compile(r'(?im)^\s*(?:Unattended-Upgrade::)?Automatic-Reboot\s+"(\w*)"')
_TRUE = ("true", "yes", "on", "with", "enable", "1")  # as apt reads them

# DCGM is not held, since it need not match the driver. Its packages have a running service, though.
_DCGM = dcgm_names.PACKAGE_PATTERNS
_SERVICES = (
    "nvidia-",  # the persistence daemon, Fabric Manager, IMEX, DCGM and its exporter
    "dcgm",
    "containerd",
    "crio",
    "kubelet",
    "k0s",
    "k3s",
    "rke2-",
    "slurmd[.]",
    "systemd-manager",  # like a reload, its restart can cut containers off from their GPUs
)


def guarded_packages() -> Optional[List[str]]:
    """None if this tool has not written the guard."""
    record = journal.load().get(RECORD)
    return record["packages"] if record else None


def texts(packages: List[str]) -> Dict[str, str]:
    # These are regular expressions, and unattended-upgrades is slow with any that has an escape.
    patterns = [name.replace("+", ".") + "$" for name in packages]
    unattended_upgrades = [
        "// Managed by provisioner, for as long as it pins the GPU stack.",
        'Unattended-Upgrade::Automatic-Reboot "false";',
        "Unattended-Upgrade::Package-Blacklist {",
        *(f'    "{pattern}";' for pattern in [*patterns, *_DCGM]),
        "};",
    ]
    needrestart = [
        "# Managed by provisioner, for as long as it pins the GPU stack.",
        *("$nrconf{override_rc}{qr(^" + service + ")} = 0;" for service in _SERVICES),
    ]
    return {
        UNATTENDED_UPGRADES: "\n".join(unattended_upgrades) + "\n",
        NEEDRESTART: "\n".join(needrestart) + "\n",
    }


def _reboot_file() -> str:
    """The site's file that turns the automatic reboot on, if ours would override it."""
    found = ""
    for path in sorted(glob.glob(os.path.join(os.path.dirname(UNATTENDED_UPGRADES), "*"))):
        # apt passes over such names as 50unattended-upgrades.ucf-dist.
        if not re.fullmatch(r"[\w-]+|[\w.-]+\.conf", os.path.basename(path)):
            continue
        text = (read(path) or "") if os.path.isfile(path) else ""
        for value in _AUTOMATIC_REBOOT.findall(re.sub(r"(?s)/\*.*?\*/", "", text)):
            found = path if value.lower() in _TRUE else ""
    return found if found < UNATTENDED_UPGRADES else ""


def collect() -> Reply:
    packages = guarded_packages()
    if packages is None:
        return {"is_written": False, "changed": [], "reboot_file": _reboot_file()}
    changed = [path for path, text in texts(packages).items() if read(path) != text]
    return {"is_written": True, "changed": sorted(changed)}


SECTIONS = {"automatic_updates": collect}
