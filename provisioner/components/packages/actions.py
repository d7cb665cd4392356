"""The one package transaction: release our holds, install what was simulated, hold again."""

from contextlib import contextmanager
from typing import Any, Dict, Iterator, List

from provisioner.components.packages.probe import REBOOT_OWED
from provisioner.components.pins import actions as pins
from provisioner.packaging import node as managers
from provisioner.packaging.node import space
from provisioner.packaging.node.base import Manager, Wish
from provisioner.remote import journal
from provisioner.remote.detach import detached
from provisioner.remote.shell import Failure, Reply, put


def transact(
    wish: Wish,
    expect: List[str],
    hold: List[str],
    owes_reboot: bool,
    network: Dict[str, Any],
    check: bool,
) -> Reply:
    def work() -> Reply:
        with managers.session(network) as manager:
            # What cannot be finished may be about to be replaced.
            recovered = bool(wish["finish"]) and manager.recover(strict=not expect)
            if not _outstanding(expect):
                return {"changed": recovered}
            manager.refresh(strict=False)
            ours = journal.load()["holds"]
            try:
                pins.release(ours)
                _confirm(manager, wish, expect)
                space.require(manager.download(wish), expect)
                if owes_reboot:
                    put(REBOOT_OWED, b"")
                with _owing(expect, wish["replaces"]):
                    manager.carry_out(wish)
            finally:
                pins.hold([*ours, *hold])
            return {"changed": True}

    return {"changed": bool(_outstanding(expect) or wish["finish"])} if check else detached(work)


def download(wish: Wish, expect: List[str], network: Dict[str, Any], check: bool) -> Reply:
    """All of a transaction that is harmless, so that no node is drained only to fail at it."""

    def work() -> Reply:
        with managers.session(network) as manager:
            manager.refresh(strict=False)
            manager.disregard_holds(journal.load()["holds"])
            _confirm(manager, wish, expect)
            space.require(manager.download(wish), expect)
        return {"changed": False}

    # What is half installed cannot be simulated until it is finished.
    return {"changed": False} if check or wish["finish"] else detached(work)


@contextmanager
def _owing(expect: List[str], changes_driver: bool) -> Iterator[None]:
    """A companion is removed before its successor is unpacked, and then only this remembers it."""
    if changes_driver:
        with journal.editing() as record:
            earlier = record.get("owed_packages", [])
            record["owed_packages"] = earlier + [x for x in expect if "=" in x and x not in earlier]
    yield
    with journal.editing() as record:
        left = [x for x in record.pop("owed_packages", []) if x not in expect]
        if left and not changes_driver:
            record["owed_packages"] = left


def _outstanding(expect: List[str]) -> List[str]:
    present = {
        package.name: package.version
        for package in managers.kind().installed()
        if not {"H", "R"}.intersection(package.status)
    }
    pairs = [operation.partition("=")[::2] for operation in expect]
    return [name for name, v in pairs if (present.get(name) != v if v else name[:-1] in present)]


def _confirm(manager: Manager, wish: Wish, expect: List[str]) -> None:
    manager.prepare(wish)
    unplanned = sorted(set(manager.simulate(wish)) - set(expect))
    if unplanned:
        raise Failure(
            "the node or its repositories changed since the plan was made, and the transaction "
            f"would also do {' '.join(unplanned[:8])}. Nothing was installed: plan again"
        )
