"""The one package transaction: release our holds, install what was simulated, hold again."""

import os
from contextlib import contextmanager
from typing import Any, Callable, Dict, Iterator, List, Optional, Set, Tuple

from provisioner.components.automatic_updates import actions as guard
from provisioner.components.packages.probe import REBOOT_OWED, modules
from provisioner.components.pins.actions import lift_holds, place_holds
from provisioner.components.updates.actions import record as update_record
from provisioner.packaging.node import package_manager, session, space
from provisioner.packaging.node.base import Manager, Transaction
from provisioner.packaging.node.claims import claiming
from provisioner.remote import journal
from provisioner.remote.detach import detached
from provisioner.remote.shell import UNTOUCHED, Failure, Reply, change, explained, put


def transact(
    request: Transaction,
    operations: List[str],
    hold: List[str],
    owes_reboot: bool,
    update: Dict[str, Any],
    network: Dict[str, Any],
    check: bool,
    only_if_idle: bool = False,
    claims: Optional[Dict[str, List[str]]] = None,
) -> Reply:
    def work() -> None:
        # A package that cannot be finished is no failure yet if operations follow, since they may
        # replace it.
        if request["finish"]:
            with session(network, only_if_idle) as manager:
                manager.recover(strict=not operations)
        if _outstanding(operations):
            install()
        if update or request["finish"]:
            update_record.finish(_third_party_modules)

    def install() -> None:
        # Most waiting for other users of the package manager happens here, with our holds on.
        _rehearse(request, operations, network)
        our_holds = journal.load()["holds"]
        guard.cover(hold)
        try:
            with session(network, only_if_idle) as manager:
                lift_holds(our_holds)
                manager.use_downloaded_indexes()
                _confirm(manager, request, operations)
                debts = _noting_debts(operations, request["replaces"], owes_reboot, update)
                with debts, claiming(claims or {}):
                    manager.carry_out(request)
        finally:
            place_holds([*our_holds, *hold])
            guard.follow_holds()

    diff = [f"~ finish {name}" for name in request["finish"]]
    diff += [f"~ {operation}" for operation in _outstanding(operations)]
    return change(diff, check, lambda: detached(lambda: _saying_if_untouched(work)))


def download(
    request: Transaction, operations: List[str], network: Dict[str, Any], check: bool
) -> Reply:
    """The harmless part of a transaction, done first so that no node is drained only to fail."""
    # What is half installed cannot be simulated until it is finished.
    if not (check or request["finish"]):
        detached(lambda: _rehearse(request, operations, network))
    return {"changed": False}


def close_update(check: bool) -> Reply:
    """It waits its turn as detached work, since the update's transaction may still be running."""

    def close() -> None:
        if not any(package.is_broken for package in package_manager().installed()):
            update_record.close(_third_party_modules)

    record = update_record.load()
    diff = ["~ the journal's update is over"] if record and not record["finished"] else []
    return change(diff, check, lambda: detached(close))


def _rehearse(request: Transaction, operations: List[str], network: Dict[str, Any]) -> None:
    """Download the packages, and fail on all that can be found wrong without installing them."""
    with session(network) as manager:
        _refuse_half_installed(manager, request)
        refreshed = manager.refresh(strict=False)
        try:
            manager.disregard_holds(journal.load()["holds"])
            _confirm(manager, request, operations)
            summary = manager.download(request)
        except Failure as failure:
            # A repository that is gone matters only if it had something that is needed.
            complaints = manager.complaints(refreshed)
            if not complaints:
                raise
            raise Failure(f"{failure}\nNot every repository could be read:\n{complaints}") from None
        space.require_room(summary, operations)


def _refuse_half_installed(manager: Manager, request: Transaction) -> None:
    """The package manager would try to finish them too, and could fail after the change."""

    def unexpected() -> List[str]:
        broken = {package.name for package in manager.installed() if package.is_broken}
        return sorted(broken.difference(request["finish"]))

    if unexpected():
        manager.await_others()  # they may be in the middle of an automatic upgrade
        names = ", ".join(unexpected())
        if names:
            raise Failure(
                f"other package work has left {names} half installed. Nothing was installed: run "
                "`sudo dpkg --configure -a`, or remove what cannot be finished"
            )


def _saying_if_untouched(work: Callable[[], None]) -> None:
    """A failure's kind says whether any package had changed by then."""
    before = _package_states()
    try:
        work()
    except (Failure, OSError) as error:
        kind = ""
        if _package_states() == before:
            kind = getattr(error, "kind", "") or UNTOUCHED
        raise Failure(explained(error), kind) from None


def _package_states() -> Set[Tuple[str, str, str]]:
    """Apart from their holds."""
    return {(each.name, each.version, each.status[1:]) for each in package_manager().installed()}


@contextmanager
def _noting_debts(
    operations: List[str], changes_driver: bool, owes_reboot: bool, update: Dict[str, Any]
) -> Iterator[None]:
    """Keep what a change of driver will install in the journal, until it is installed.

    A companion is removed before its successor is unpacked. If the transaction is cut off between
    the two, nothing else shows that the node had it.
    """
    earlier = journal.load().get("owed_packages", [])
    owed_reboot_before = os.path.exists(REBOOT_OWED)
    earlier_update = update_record.load()
    before = _package_states()
    if update:
        update_record.begin(update)
    if owes_reboot:
        put(REBOOT_OWED, b"")
    if changes_driver:
        installs = [operation for operation in operations if "=" in operation]
        _owe(earlier + [item for item in installs if item not in earlier])
    try:
        yield
    except Failure:
        if _package_states() == before:
            _owe(earlier)
            update_record.save(earlier_update)
            if not owed_reboot_before:
                put(REBOOT_OWED, None)
        raise
    _owe([] if changes_driver else [item for item in earlier if item not in operations])


def _third_party_modules(release: str) -> Set[str]:
    kernel = modules.collect(package_manager()).get(release, {})
    return {module["name"] for module in kernel.get("third_party", ())}


def _owe(packages: List[str]) -> None:
    with journal.editing() as record:
        record.pop("owed_packages", None)
        if packages:
            record["owed_packages"] = packages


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
