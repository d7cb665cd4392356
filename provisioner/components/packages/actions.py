"""The one package transaction: release our holds, install what was simulated, hold again."""

from contextlib import contextmanager
from typing import Any, Dict, Iterator, List

from provisioner.components.packages.probe import REBOOT_OWED
from provisioner.components.pins import actions as pins
from provisioner.packaging import node as managers
from provisioner.packaging.node import space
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
        with managers.session(network) as manager:
            # What cannot be finished may be about to be replaced.
            if request["finish"]:
                manager.recover(strict=not operations)
            if not _outstanding(operations):
                return
            manager.refresh(strict=False)
            ours = journal.load()["holds"]
            try:
                pins.lift_holds(ours)
                _confirm(manager, request, operations)
                space.require(manager.download(request), operations)
                if owes_reboot:
                    put(REBOOT_OWED, b"")
                with _owing(operations, request["replaces"]):
                    manager.carry_out(request)
            finally:
                pins.place_holds([*ours, *hold])

    diff = [f"~ finish {name}" for name in request["finish"]]
    diff += [f"~ {operation}" for operation in _outstanding(operations)]
    return change(diff, check, lambda: detached(work))


def download(
    request: Transaction, operations: List[str], network: Dict[str, Any], check: bool
) -> Reply:
    """All of a transaction that is harmless, so that no node is drained only to fail at it."""

    def work() -> None:
        with managers.session(network) as manager:
            manager.refresh(strict=False)
            manager.disregard_holds(journal.load()["holds"])
            _confirm(manager, request, operations)
            space.require(manager.download(request), operations)

    # What is half installed cannot be simulated until it is finished.
    if not (check or request["finish"]):
        detached(work)
    return {"changed": False}


@contextmanager
def _owing(operations: List[str], changes_driver: bool) -> Iterator[None]:
    """A companion is removed before its successor is unpacked, and then only this remembers it."""
    if changes_driver:
        with journal.editing() as record:
            earlier = record.get("owed_packages", [])
            record["owed_packages"] = earlier + [
                x for x in operations if "=" in x and x not in earlier
            ]
    yield
    with journal.editing() as record:
        left = [x for x in record.pop("owed_packages", []) if x not in operations]
        if left and not changes_driver:
            record["owed_packages"] = left


def _outstanding(operations: List[str]) -> List[str]:
    present = {
        package.name: package.version
        for package in managers.kind().installed()
        if not {"H", "R"}.intersection(package.status)
    }

    def is_done(operation: str) -> bool:
        name, _, version = operation.partition("=")
        return present.get(name) == version if version else name[:-1] not in present

    return [operation for operation in operations if not is_done(operation)]


def _confirm(manager: Manager, request: Transaction, operations: List[str]) -> None:
    manager.prepare(request)
    unplanned = sorted(set(manager.simulate(request)) - set(operations))
    if unplanned:
        raise Failure(
            "the node or its repositories changed since the plan was made, and the transaction "
            f"would also do {' '.join(unplanned[:8])}. Nothing was installed: plan again"
        )
