"""Write the guard along with our holds, and remove it with the last of them."""

from typing import Iterable, List

from provisioner.components.automatic_updates import probe
from provisioner.packaging.node import package_manager
from provisioner.packaging.node.apt import Apt
from provisioner.remote import journal
from provisioner.remote.shell import Reply, change, put, read


def cover(to_hold: Iterable[str]) -> None:
    """Guard what is held and what is about to be, before a hold is placed or lifted.

    The guard then stands in for the holds while a transaction has released them, even if it is cut
    off. Only nodes with apt get one.
    """
    names = set(to_hold)
    if names and package_manager() is Apt:
        _write(sorted(names.union(journal.load()["holds"])))


def follow_holds() -> None:
    """Make a guard that has been written list our holds, and no more."""
    if probe.guarded_packages() is not None:
        _write(journal.load()["holds"])


def set_guard(present: bool, check: bool) -> Reply:
    """Restore a guard that has been written, or remove it."""
    packages = probe.guarded_packages()
    if packages is None:
        return change([], check, lambda: None)
    texts = probe.texts(packages)
    if not present:
        return change([f"- {path}" for path in texts], check, lambda: _write([]))
    diff = [f"~ {path}" for path, text in texts.items() if read(path) != text]
    return change(diff, check, lambda: _write(packages))


def _write(packages: List[str]) -> None:
    """With no packages, the guard goes. The record comes first and goes last, in case of a kill."""
    if packages and packages != probe.guarded_packages():
        with journal.editing() as record:
            record[probe.RECORD] = {"version": 1, "packages": packages}
    for path, text in probe.texts(packages).items():
        put(path, text.encode() if packages else None)
    if not packages:
        with journal.editing() as record:
            record.pop(probe.RECORD, None)
