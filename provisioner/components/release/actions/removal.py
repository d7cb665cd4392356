"""Remove what a person was shown. After a kill at any point, the next survey finds the rest.

No service is touched, and systemd is not reloaded, since that can cut containers off from GPUs.
"""

import os
from contextlib import suppress
from functools import partial
from typing import Any, Dict, List, Optional

from provisioner.components.boot.actions.initramfs import build_image
from provisioner.components.boot.probe import command_line, upcoming
from provisioner.components.kernel.actions import set_arguments
from provisioner.components.pins.actions import lift_holds
from provisioner.components.release.actions import file_search, survey
from provisioner.components.release.actions.survey import Survey
from provisioner.packaging.node import space
from provisioner.remote import created_files, journal, lease, released
from provisioner.remote.detach import detached
from provisioner.remote.shell import Reply, put

JUST_TAKEN = "another run has taken the node: try again when that has ended"


def release(
    holder: Dict[str, Any], replaces: Optional[str], purge: bool, shown: List[Dict[str, str]]
) -> Reply:
    """The reply's `obstacle` says why nothing was done, or is None."""
    if not lease.take(holder, replaces):
        return {"changed": False, "obstacle": JUST_TAKEN}
    try:
        found = Survey(purge)
        obstacle = survey.obstacle() or _beyond(found, shown)
        if not obstacle:
            _remove(found, holder, purge)
    finally:
        lease.release(holder["token"])
        if purge and not os.listdir(journal.FOLDER):
            os.rmdir(journal.FOLDER)
    return {"changed": not obstacle, "obstacle": obstacle}


def _beyond(found: Survey, shown: List[Dict[str, str]]) -> Optional[str]:
    """What has come, and what someone has made their own, since the person looked."""
    agreed = {(item["kind"], item["name"]) for item in shown}
    differing = [name for kind, name in agreed ^ set(found.going) if name != journal.FOLDER]
    if not differing:
        return None
    return f"it has changed since it was shown ({min(differing)}): run `release` again"


def _remove(found: Survey, holder: Dict[str, Any], purge: bool) -> None:
    images = found.names(survey.INITRAMFS)
    if images:
        space.require_room("", [])
    # From here on, `remediate` puts nothing back.
    released.write(holder["owner"], created_files.load())
    detached(lambda: lift_holds(found.names(survey.HOLD)))
    lease.renew(holder["token"])
    if purge:
        _remove_kernel_arguments(found)
        released.write(holder["owner"], created_files.load())
    for path in found.names(survey.FILE):
        _unlink(path)
    for path in found.names(survey.FOLDER):
        os.rmdir(path)
    for kernel in images:
        detached(partial(build_image, kernel))
        lease.renew(holder["token"])
    journal.save_document("journal.json", None)
    if purge:
        put(lease.WORKING, None)
        journal.save_document(released.FILE, None)


def _remove_kernel_arguments(found: Survey) -> None:
    has_drop_in = file_search.ROOT + command_line.DROP_IN in found.names(survey.FILE)
    if not (has_drop_in or found.names(survey.ARGUMENT)) or not command_line.loader():
        return
    set_arguments(upcoming(), [], [], check=False)
    put(command_line.REMOVED, None)


def _unlink(path: str) -> None:
    """For good, or a power cut could bring back a unit whose script has gone."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
