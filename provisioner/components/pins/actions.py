"""Hold packages, and release only the holds that are ours."""

from typing import Iterable, List, Set

from provisioner.packaging import node as managers
from provisioner.remote import journal
from provisioner.remote.shell import Reply, change


def _selected(status: str) -> Set[str]:
    return {package.name for package in managers.kind().installed() if package.status[0] == status}


def place_holds(names: Iterable[str]) -> None:
    wanted = set(names) & _selected("i")
    if wanted:
        # Recorded first: a hold that the journal doesn't know would count as someone else's.
        with journal.editing() as record:
            record["holds"] = sorted(wanted.union(record["holds"]))
        managers.kind().mark(sorted(wanted), held=True)


def lift_holds(names: Iterable[str]) -> None:
    ours = set(names).intersection(journal.load()["holds"])
    if ours:
        managers.kind().mark(sorted(ours), held=False)
        with journal.editing() as record:
            record["holds"] = sorted(set(record["holds"]) - ours)


def set_holds(hold: List[str], release: List[str], check: bool) -> Reply:
    ours = set(release).intersection(journal.load()["holds"])
    diff = [f"- hold {name}" for name in sorted(ours)]
    diff += [f"+ hold {name}" for name in sorted(set(hold) & _selected("i"))]

    def work() -> None:
        lift_holds(release)
        place_holds(hold)

    return change(diff, check, work)
