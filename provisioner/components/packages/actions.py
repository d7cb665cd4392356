"""The one package transaction: release our holds, install what was simulated, hold again."""

from contextlib import contextmanager
from typing import Any, Dict, Iterator, List

from provisioner.components.packages.probe import REBOOT_OWED
from provisioner.components.pins.actions import lift_holds, place_holds
from provisioner.packaging.node import package_manager, session, space
from provisioner.packaging.node.base import Manager, Transaction
from provisioner.remote import journal
from provisioner.remote.detach import detached
from provisioner.remote.shell import Failure, Reply, change, put


def transact(
    request: Transaction,
    operations: List[str],
    hold: List[str],
    owes_reboot: bool,
    network: Dict[str, Any],
    check: bool,
) -> Reply:
    def work() -> None:
        with session(network) as manager:
            # A package that cannot be finished is no failure yet if operations follow, since they
            # may replace it.
            if request["finish"]:
                manager.recover(strict=not operations)
            if not _outstanding(operations):
                return
            manager.refresh(strict=False)
            our_holds = journal.load()["holds"]
            try:
                lift_holds(our_holds)
                _confirm(manager, request, operations)
                space.require_room(manager.download(request), operations)
                if owes_reboot:
                    put(REBOOT_OWED, b"")
                with _noting_owed_packages(operations, request["replaces"]):
                    manager.carry_out(request)
            finally:
                place_holds([*our_holds, *hold])

    diff = [f"~ finish {name}" for name in request["finish"]]
    diff += [f"~ {operation}" for operation in _outstanding(operations)]
    return change(diff, check, lambda: detached(work))


def download(
    request: Transaction, operations: List[str], network: Dict[str, Any], check: bool
) -> Reply:
    """The harmless part of a transaction, done first so that no node is drained only to fail."""

    def work() -> None:
        with session(network) as manager:
            manager.refresh(strict=False)
            manager.disregard_holds(journal.load()["holds"])
            _confirm(manager, request, operations)
            space.require_room(manager.download(request), operations)

    # What is half installed cannot be simulated until it is finished.
    if not (check or request["finish"]):
        detached(work)
    return {"changed": False}


@contextmanager
def _noting_owed_packages(operations: List[str], changes_driver: bool) -> Iterator[None]:
    """Keep what a change of driver will install in the journal, until it is installed.

    A companion is removed before its successor is unpacked. If the transaction is cut off between
    the two, nothing else shows that the node had it.
    """
    if changes_driver:
        with journal.editing() as record:
            earlier = record.get("owed_packages", [])
            installs = [operation for operation in operations if "=" in operation]
            record["owed_packages"] = earlier + [item for item in installs if item not in earlier]
    yield
    with journal.editing() as record:
        left = [x for x in record.pop("owed_packages", []) if x not in operations]
        if left and not changes_driver:
            record["owed_packages"] = left


def _outstanding(operations: List[str]) -> List[str]:
    """The operations that have not been done yet."""
    present = {
        package.name: package.version
        for package in package_manager().installed()
        if not package.is_half_unpacked
    }

    def is_done(operation: str) -> bool:
        name, _, version = operation.partition("=")
        return present.get(name) == version if version else name[:-1] not in present

    return [operation for operation in operations if not is_done(operation)]


def _confirm(manager: Manager, request: Transaction, operations: List[str]) -> None:
    """Fail unless the package manager would still do no more than was planned."""
    manager.prepare(request)
    unplanned = sorted(set(manager.simulate(request)) - set(operations))
    if unplanned:
        raise Failure(
            "the node or its repositories changed since the plan was made, and the transaction "
            f"would also do {' '.join(unplanned[:8])}. Nothing was installed: plan again"
        )
