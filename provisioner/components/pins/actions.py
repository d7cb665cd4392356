"""Hold packages, and release only the holds that are ours."""

from typing import Iterable, List, Set

from provisioner.packaging import node as managers
from provisioner.remote import journal
from provisioner.remote.shell import Reply


def _selected(status: str) -> Set[str]:
    return {package.name for package in managers.kind().installed() if package.status[0] == status}


def hold(names: Iterable[str]) -> None:
    wanted = set(names) & _selected("i")
    if wanted:
        # Recorded first: a hold that the journal doesn't know would count as someone else's.
        with journal.editing() as record:
            record["holds"] = sorted(wanted.union(record["holds"]))
        managers.kind().mark(sorted(wanted), held=True)


def release(names: Iterable[str]) -> None:
    ours = set(names).intersection(journal.load()["holds"])
    if ours:
        managers.kind().mark(sorted(ours), held=False)
        with journal.editing() as record:
            record["holds"] = sorted(set(record["holds"]) - ours)


def converge(held: List[str], released: List[str], check: bool) -> Reply:
    ours = set(released).intersection(journal.load()["holds"])
    changed = bool(ours or set(held) & _selected("i"))
    if not check:
        release(released)
        hold(held)
    return {"changed": changed}
