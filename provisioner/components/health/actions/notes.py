"""What is noted of GPUs' faults without changing them: a reboot to come, and a person's word."""

from typing import Any, Dict, List

from provisioner.components.health.actions import record
from provisioner.components.health.probe import kernel_log
from provisioner.remote import circumstances, journal
from provisioner.remote.shell import Failure, Reply, change


def note_reboot(faults: record.Faults, check: bool) -> Reply:
    def work() -> None:
        with journal.editing() as edited:
            boot_id = circumstances.boot_id()
            record.add_repair(record.of(edited), "reboot", faults, boot_id, journal.now())

    return change(["~ record the repair in the journal"], check, work)


def acknowledge(entry: Dict[str, Any], lasting: record.Faults) -> Reply:
    stamps = logged_so_far()
    with journal.editing() as edited:
        boot_id = circumstances.boot_id()
        edited["health"] = record.acknowledged(record.of(edited), lasting, boot_id, stamps)
        edited["entries"].append(journal.as_done(entry))
    return {"changed": True}


def logged_so_far() -> List[float]:
    """The log's own stamps, since its clock drifts from every other on the node."""
    log = kernel_log.collect()
    if log["error"]:
        raise Failure(f"the kernel's log cannot be read: {log['error']}")
    return [event["stamp"] for event in log["events"]]
