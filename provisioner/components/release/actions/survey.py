"""The plan of a release, and what stands in its way on this node. It only reads."""

from typing import Any, Dict, Optional

from provisioner.components.release.actions.release_plan import plan_release
from provisioner.packaging.node import package_manager
from provisioner.remote import journal, lease
from provisioner.remote.gpu_daemons import StoppedDaemons
from provisioner.remote.shell import Reply


def survey(purge: bool) -> Reply:
    found = plan_release(purge).described()
    return {"survey": dict(found, obstacle=obstacle(), lock=lease.current())}


def obstacle() -> Optional[str]:
    """Return why the node still needs its journal, with the cure."""
    record = journal.load()
    pause = record.get("paused")
    if pause:
        return f"it was paused by {pause['owner']} ({pause['reason']}): run `provisioner resume`"
    if record.get("turn") or record.get("disrupted"):
        return "a rollout took it out of service, and has not returned it: run `provisioner apply`"
    if _has_cut_off_transaction(record):
        return "a package transaction was cut off: `provisioner apply` finishes it"
    if any(StoppedDaemons(section, ()).owed() for section in ("health", "mig")):
        return "a run that was cut off left services stopped: `provisioner apply` starts them"
    return None


def _has_cut_off_transaction(record: Dict[str, Any]) -> bool:
    if record.get("transaction") or record.get("owed_packages"):
        return True
    if record.get("update") and not record["update"].get("finished"):
        return True
    # Only dpkg itself knows of any other transaction of apt's.
    was_cut_off = any(entry.get("outcome") != "done" for entry in record["entries"])
    return was_cut_off and any(package.is_broken for package in package_manager().installed())
