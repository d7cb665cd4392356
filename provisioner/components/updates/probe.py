"""What an update has left owing, and how far the node is from the run's versions."""

import glob
from typing import Dict, List, Optional

from provisioner.components.updates.actions import record
from provisioner.packaging.node import package_manager
from provisioner.remote.shell import Reply

DKMS_TREE = "/var/lib/dkms"


def collect(packages: Optional[List[str]] = None) -> Reply:
    """`packages` names those whose installed versions are wanted."""
    versions = None
    if packages is not None:
        names = set(packages)
        installed = package_manager().installed()
        versions = {each.name: each.version for each in installed if each.name in names}
    last = record.load()
    reply: Reply = {
        "record": last,
        "reboot_required": record.packages_ask_for_reboot(),
        "versions": versions,
    }
    if last and last["modules"]:
        reply["dkms_builds"] = _dkms_builds(last)
    return reply


def _dkms_builds(last: Reply) -> Dict[str, List[str]]:
    """For each of the record's modules whose source DKMS has, the kernels that it is built for."""
    builds = {}
    for module, name in last.get("dkms", {}).items():
        versions = f"{DKMS_TREE}/{glob.escape(name)}/*"
        if glob.glob(f"{versions}/source"):
            files = glob.glob(f"{versions}/*/*/module/*.ko*")
            builds[module] = sorted({path.split("/")[-4] for path in files})
    return builds


SECTIONS = {"updates": collect}
