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
from provisioner.components.release.actions import release_plan, survey
from provisioner.components.release.actions.release_plan import ReleasePlan, plan_release
from provisioner.packaging.node import space
from provisioner.remote import created_files, filesystem, journal, lease, released
from provisioner.remote.detach import detached
from provisioner.remote.shell import Reply, put, sync_folder

JUST_TAKEN = "another run has taken the node: try again when that has ended"


def release(
    holder: Dict[str, Any], replaces: Optional[str], purge: bool, shown: List[Dict[str, str]]
) -> Reply:
    """Release the node. The reply's `obstacle` says why nothing was done, or is None."""
    if not lease.take(holder, replaces):
        return {"changed": False, "obstacle": JUST_TAKEN}
    try:
        plan = plan_release(purge)
        obstacle = survey.obstacle() or _changed_since_shown(plan, shown)
        if not obstacle:
            _remove(plan, holder, purge)
    finally:
        lease.release(holder["token"])
        if purge and not os.listdir(journal.FOLDER):
            os.rmdir(journal.FOLDER)
    return {"changed": not obstacle, "obstacle": obstacle}


def _changed_since_shown(plan: ReleasePlan, shown: List[Dict[str, str]]) -> Optional[str]:
    """Return an obstacle if the plan would remove more, or less, than the person was shown."""
    agreed = {(item["kind"], item["name"]) for item in shown}
    differing = [name for kind, name in agreed ^ set(plan.going) if name != journal.FOLDER]
    if not differing:
        return None
    return f"it has changed since it was shown ({min(differing)}): run `release` again"


def _remove(plan: ReleasePlan, holder: Dict[str, Any], purge: bool) -> None:
    images = plan.names(release_plan.INITRAMFS)
    if images:
        space.require_room("", [])
    # From here on, `remediate` puts nothing back.
    released.write(holder["owner"], created_files.load())
    detached(lambda: lift_holds(plan.names(release_plan.HOLD)))
    lease.renew(holder["token"])
    if purge:
        _remove_kernel_arguments(plan)
        released.write(holder["owner"], created_files.load())
    for path in plan.names(release_plan.FILE):
        _unlink(path)
    for path in plan.names(release_plan.FOLDER):
        os.rmdir(path)
    for kernel in images:
        detached(partial(build_image, kernel))
        lease.renew(holder["token"])
    journal.save_document("journal.json", None)
    if purge:
        put(lease.WORKING, None)
        journal.save_document(released.FILE, None)


def _remove_kernel_arguments(plan: ReleasePlan) -> None:
    has_drop_in = filesystem.ROOT + command_line.DROP_IN in plan.names(release_plan.FILE)
    if not (has_drop_in or plan.names(release_plan.ARGUMENT)) or not command_line.loader():
        return
    set_arguments(upcoming(), [], [], check=False)
    put(command_line.REMOVED, None)


def _unlink(path: str) -> None:
    """Delete a file durably, or a power cut could bring back a unit whose script has gone."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    sync_folder(os.path.dirname(path))
