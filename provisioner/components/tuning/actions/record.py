"""The values that we have given the GPUs, and the script that gives them again at boot."""

from shlex import quote
from typing import Dict, Optional

from provisioner.remote import journal

FILE = "gpu-tuning.json"
FLAGS = {"power_limit": "-pl", "compute_mode": "-c", "ecc": "-e"}
# By setting and then by the GPU's bus address: our `value`, and the one that it had `before`.
Record = Dict[str, Dict[str, Dict[str, str]]]

_SCRIPT = """\
#!/bin/sh
# Managed by provisioner. A GPU that fails does not keep the others from their settings.
status=0
# Without persistence mode, a GPU loses its settings as soon as nvidia-smi ends.
nvidia-smi -pm 1 || status=1
{commands}
exit $status
"""


def load() -> Record:
    document = journal.load_document(FILE, {"settings": dict})
    record: Record = document["settings"] if document else {}
    for setting, gpus in record.items():
        entries = gpus.values() if isinstance(gpus, dict) else [None]
        if setting not in FLAGS or not all(map(_is_entry, entries)):
            raise journal.damaged(FILE)
    return record


def _is_entry(entry: object) -> bool:
    return isinstance(entry, dict) and all(
        isinstance(entry.get(key), str) for key in ("value", "before")
    )


def save(record: Record) -> None:
    settings = {setting: gpus for setting, gpus in record.items() if gpus}
    document = {"version": journal.VERSION, "settings": settings}
    with journal.exclusive():
        journal.save_document(FILE, document if settings else None)


def is_lost_at_boot(setting: str, value: str) -> bool:
    """A GPU keeps its ECC mode, and starts in the default compute mode."""
    return setting != "ecc" and value != "DEFAULT"


def script(record: Record) -> Optional[str]:
    commands = [
        f"nvidia-smi -i {quote(address)} {FLAGS[setting]} {quote(entry['value'])} || status=1"
        for setting, gpus in sorted(record.items())
        for address, entry in sorted(gpus.items())
        if is_lost_at_boot(setting, entry["value"])
    ]
    return _SCRIPT.format(commands="\n".join(commands)) if commands else None
