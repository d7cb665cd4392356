"""Record which packages we add for the driver's extras, since only those are ever removed."""

from typing import Dict, List

from provisioner.components.driver_extras.probe import RECORD, recorded
from provisioner.remote import journal
from provisioner.remote.shell import Reply, change


def record_extras(added: Dict[str, List[str]], check: bool) -> Reply:
    def work() -> None:
        with journal.editing() as record:
            record.pop(RECORD, None)
            if added:
                record[RECORD] = {"version": 1, "added": added}

    is_due = recorded() != added
    diff = [f"~ our extras: {', '.join(added) or 'none'}"] if is_due else []
    return change(diff, check, work)
