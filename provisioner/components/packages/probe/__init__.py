"""Installed packages and configured repositories."""

import hashlib
import os
import re
from typing import List, Set

from provisioner.components.packages.probe import modules
from provisioner.packaging.node import package_manager
from provisioner.packaging.node.base import Installed
from provisioner.remote import dcgm_names, journal, redact
from provisioner.remote.shell import Reply, read_bytes

# Says that a driver was removed while it was loaded. /run is emptied by the reboot that is owed.
REBOOT_OWED = "/run/provisioner.reboot"
_DRIVER = re.compile("nvidia|cuda|nvcuvid|nvoptix|nvlsm|nvsdm|xnvctrl")
_RELEVANT = re.compile(
    r"^(linux-|kernel|kmod-|infiniband-diags$)|dkms|versionlock|-\d+\.\d+\.\d+-\d"
    f"|^({'|'.join(dcgm_names.PACKAGE_PATTERNS)})"
)


def collect() -> Reply:
    manager = package_manager()
    installed = manager.installed()
    listing = ["|".join(package) for package in installed]
    kernels = modules.collect(manager)
    owners = {module["package"] for found in kernels.values() for module in found["third_party"]}
    driver = _of_the_driver(installed)
    named = driver | owners
    relevant = [
        "|".join(package)
        for package in installed
        if package.status[:2] not in ("ii", "ri", "pi", "ui")
        or package.name in named
        or _RELEVANT.search(package.name)
    ]
    configuration = manager.configuration()
    sources, rules = configuration["sources"], configuration["exclusions"]
    keys = {path: _digest(read_bytes(path) or b"") for path in sorted(configuration["keys"])}
    return {
        "listing": "\n".join(relevant),
        "depends": manager.dependencies(driver) if driver else {},
        "owed": journal.load().get("owed_packages", []),
        "exclusions": rules,
        "modules": kernels,
        "sources": {
            path: text if "/provisioner-" in path else redact.repository_urls(text)
            for path, text in sources.items()
        },
        "keys": keys,
        "can_hold": configuration["can_hold"],
        "reboot_owed": os.path.exists(REBOOT_OWED),
        # Answers about packages hold for as long as this stays the same.
        "fingerprint": _digest(repr([sorted(listing), sources, keys, rules]).encode()),
    }


def _of_the_driver(installed: List[Installed]) -> Set[str]:
    """Packages that have NVIDIA's names, or the driver's version."""
    versions = {p.name: p.version.split(":")[-1].rsplit("-", 1)[0] for p in installed}
    names = set(filter(_DRIVER.search, versions))
    drivers = {versions[name] for name in names if re.match(r"\d{3}\.\d", versions[name])}
    return names | {name for name, version in versions.items() if version in drivers}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


SECTIONS = {"packages": collect}
