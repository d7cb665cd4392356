"""What an update has left owing, and how far the node is from the run's versions."""

from typing import List, Optional

from provisioner.components.updates.actions import record
from provisioner.packaging.node import package_manager
from provisioner.remote.shell import Reply


def collect(packages: Optional[List[str]] = None) -> Reply:
    """`packages` names those whose installed versions are wanted."""
    versions = None
    if packages is not None:
        names = set(packages)
        installed = package_manager().installed()
        versions = {each.name: each.version for each in installed if each.name in names}
    return {
        "record": record.load(),
        "reboot_required": record.packages_ask_for_reboot(),
        "versions": versions,
    }


SECTIONS = {"updates": collect}
