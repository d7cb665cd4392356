"""The journal's note of the last update, by which any later run finishes it."""

from typing import Any, Callable, Dict, Optional, Set

from provisioner.remote import circumstances, journal
from provisioner.remote.shell import Reply, read

VERSION = 1
# The scripts of Debian's and Ubuntu's packages make this file, and a boot removes it.
REBOOT_REQUIRED = "/run/reboot-required"


def load() -> Optional[Reply]:
    record: Optional[Reply] = journal.load().get("update")
    return record if record and record.get("version") == VERSION else None


def save(record: Optional[Reply]) -> None:
    with journal.editing() as edited:
        edited.pop("update", None)
        if record:
            edited["update"] = record


def packages_ask_for_reboot() -> bool:
    return read(REBOOT_REQUIRED) is not None


def begin(update: Dict[str, Any]) -> None:
    """Before any package changes. `update` has the fields of packages/fixes.py's UpdateNote."""
    record: Reply = dict(update, version=VERSION, boot_id=circumstances.boot_id(), finished=False)
    earlier = load()
    if earlier:
        # A module that was lost before is on no disk, and so the plan cannot tell its source.
        sources = dict(earlier.get("dkms", {}), **record.get("dkms", {}))
        record["dkms"] = {name: sources[name] for name in record["modules"] if name in sources}
    if earlier and earlier["boot_id"] == record["boot_id"]:
        record["reboot"] = record["reboot"] or earlier["reboot"]
        record["system"] = record["system"] or (earlier["system"] and earlier["reboot"])
    save(record)


def finish(modules_of: Callable[[str], Set[str]]) -> None:
    """All packages are whole. If a power cut came between, the reboot is owed in this boot.

    `modules_of` names a kernel's third parties' modules. The record keeps those that are lost.
    """
    record = load()
    if record and not record["finished"]:
        _save_as_finished(dict(record, boot_id=circumstances.boot_id()), modules_of)


def close(modules_of: Callable[[str], Set[str]]) -> None:
    """As `finish`, where no package was left to finish. A boot since then has paid the reboot."""
    record = load()
    if record and not record["finished"]:
        _save_as_finished(record, modules_of)


def _save_as_finished(record: Reply, modules_of: Callable[[str], Set[str]]) -> None:
    needs_reboot = record["reboot"] or (record["system"] and packages_ask_for_reboot())
    record.pop("packages", None)
    if record["modules"]:
        record["modules"] = sorted(set(record["modules"]) - modules_of(record["kernel"]))
    save(dict(record, finished=True, reboot=needs_reboot))
