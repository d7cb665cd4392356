"""What is noted of GPUs' faults without changing them: a reboot to come, and a person's word."""

from typing import Any, Dict, List, Optional

from provisioner.components.health.actions import record
from provisioner.components.health.probe import kernel_log
from provisioner.remote import circumstances, journal, lease
from provisioner.remote.shell import Failure, Reply, change

# That run may be halfway through a repair, whose record would be wiped.
HELD_BY_ANOTHER = "another run holds the node: try again when it ends"


def note_reboot(faults: record.Faults, referrals: record.Faults, check: bool) -> Reply:
    def work() -> None:
        with journal.editing() as edited:
            if faults:
                boot_id = circumstances.boot_id()
                record.add_repair(record.of(edited), "reboot", faults, boot_id, journal.now())
            if referrals:
                record.of(edited)["referrals"] = list(referrals)

    return change(["~ record the faults of the GPUs in the journal"], check, work)


def acknowledge(entry: Dict[str, Any], lasting: record.Faults, lock_seen: Optional[str]) -> Reply:
    """`lock_seen` is the token of a lock whose run is known to be dead."""
    stamps = logged_so_far()
    with journal.editing() as edited:
        lock = lease.current()
        if lock and lock["token"] != lock_seen:
            raise Failure(HELD_BY_ANOTHER)
        boot_id = circumstances.boot_id()
        edited["health"] = record.acknowledged(
            record.of(edited), entry["run"], lasting, boot_id, stamps
        )
        edited["entries"].append(journal.as_done(entry))
    return {"changed": True}


def logged_so_far() -> List[float]:
    """The log's own stamps, since its clock drifts from every other on the node."""
    log = kernel_log.collect()
    if log["error"]:
        raise Failure(f"the kernel's log cannot be read: {log['error']}")
    return [event["stamp"] for event in log["events"]]
