"""Changes to the journal's key `health`. They do no I/O. See docs/formats.md."""

from typing import Any, Dict, List, Mapping, Sequence

Record = Dict[str, Any]
Faults = Sequence[Dict[str, Any]]

# In `cleared`, in place of one device's address.
EVERY_DEVICE = "all"
BY_A_PERSON = "acknowledged"
KEPT_REPAIRS = 50


def of(journal: Dict[str, Any]) -> Record:
    """The journal's record, to be changed in place."""
    record: Record = journal.setdefault("health", {})
    return record


def add_repair(record: Record, action: str, faults: Faults, boot_id: str, now: str) -> None:
    """A repair is noted before it is made, so that one that kills the node has been tried too."""
    repair = {"action": action, "when": now, "boot_id": boot_id, "faults": list(faults)}
    record["repairs"] = [*record.get("repairs", ()), repair][-KEPT_REPAIRS:]


def last_reset(record: Mapping[str, Any]) -> str:
    times = [each["when"] for each in record.get("repairs", ()) if each["action"] == "reset"]
    return times[-1] if times else ""


def note_error(record: Record, error: str) -> None:
    """Of the last repair. With none, it was made."""
    for repair in record.get("repairs", [])[-1:]:
        repair["error"] = error


def clear_log(record: Record, devices: Sequence[str], boot_id: str, stamps: List[float]) -> None:
    """From now on, these devices' lines count only if they are newer than all `stamps`."""
    if not stamps:
        return
    if record.get("cleared", {}).get("boot_id") != boot_id:
        record["cleared"] = {"boot_id": boot_id, "until": {}}
    record["cleared"]["until"].update(dict.fromkeys(devices, max(stamps)))


def acknowledged(
    record: Record, run: str, lasting: Faults, boot_id: str, stamps: List[float]
) -> Record:
    """The record once a person has dealt with all in it. The GPUs still report `lasting`."""
    fresh: Record = {key: record[key] for key in ("cleared", "stopped_units") if key in record}
    fresh["acknowledged"] = {"run": run, "faults": list(lasting)}
    clear_log(fresh, [BY_A_PERSON], boot_id, stamps)
    return fresh
