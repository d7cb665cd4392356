"""Record which packages we add for the driver's extras, since only those are ever removed."""

from typing import Dict, List

from provisioner.remote import journal
from provisioner.remote.shell import Reply, change


def record_extras(added: Dict[str, List[str]], check: bool) -> Reply:
    def work() -> None:
        with journal.editing() as record:
            record.pop("driver_extras", None)
            if added:
                record["driver_extras"] = added

    is_due = journal.load().get("driver_extras", {}) != added
    diff = [f"~ our extras: {', '.join(added) or 'none'}"] if is_due else []
    return change(diff, check, work)
