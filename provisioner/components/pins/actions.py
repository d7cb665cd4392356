"""Hold packages, and release only the holds that are ours."""

from typing import Iterable, List, Set

from provisioner.components.automatic_updates import actions as guard
from provisioner.packaging.node import package_manager
from provisioner.remote import journal
from provisioner.remote.shell import Reply, change


def _unheld_packages() -> Set[str]:
    installed = package_manager().installed()
    return {package.name for package in installed if package.status.startswith("i")}


def place_holds(names: Iterable[str]) -> None:
    wanted = set(names) & _unheld_packages()
    if wanted:
        # Recorded first: a hold that the journal doesn't know would count as someone else's.
        with journal.editing() as record:
            record["holds"] = sorted(wanted.union(record["holds"]))
        package_manager().mark(sorted(wanted), held=True)


def lift_holds(names: Iterable[str]) -> None:
    our_holds = set(names).intersection(journal.load()["holds"])
    if our_holds:
        package_manager().mark(sorted(our_holds), held=False)
        with journal.editing() as record:
            record["holds"] = sorted(set(record["holds"]) - our_holds)


def set_holds(hold: List[str], release: List[str], check: bool) -> Reply:
    our_holds = set(release).intersection(journal.load()["holds"])
    diff = [f"- hold {name}" for name in sorted(our_holds)]
    diff += [f"+ hold {name}" for name in sorted(set(hold) & _unheld_packages())]

    def work() -> None:
        guard.cover(hold)
        lift_holds(release)
        place_holds(hold)
        guard.follow_holds()

    return change(diff, check, work)
