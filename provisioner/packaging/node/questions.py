"""Answers that are too costly for every probe. Each works in a temporary package cache."""

from typing import Any, Callable, Dict, List, Sequence

from provisioner.packaging.node import session
from provisioner.packaging.node.base import Manager, Sources
from provisioner.remote.shell import Failure, Reply, outcome


def answer(questions: Dict[str, Dict[str, Any]], network: Dict[str, Any]) -> Reply:
    def answer_one(kind: str, **fields: Any) -> Reply:
        with session(network) as manager:
            return outcome(lambda: _KINDS[kind](manager, **fields))

    return {"answers": {key: answer_one(**question) for key, question in questions.items()}}


def _reach(manager: Manager, source: Dict[str, Any]) -> Reply:
    manager.isolate([source], with_own=False)
    done = manager.refresh(strict=True)
    if done.rc:
        raise Failure(manager.complaints(done))
    return {}


def _offers(
    manager: Manager,
    sources: Sources,
    pattern: str,
    globs: Sequence[str] = (),
    enable: Sequence[str] = (),
) -> Reply:
    manager.isolate(sources, with_own=True)
    manager.enable(enable)
    # Someone else's dead repository is no reason to stop, but may explain what is missing.
    trouble = manager.complaints(manager.refresh(strict=False))
    return dict(manager.offers(pattern, globs), trouble=trouble)


def _solve(
    manager: Manager,
    sources: Sources,
    release: List[str],
    with_old_versions: bool = False,
    **transaction: Any,
) -> Reply:
    """`release` names the packages whose holds are ours to lift."""
    manager.isolate(sources, with_own=True)
    manager.disregard_holds(release)
    manager.refresh(strict=False)
    manager.prepare(transaction)
    operations = manager.simulate(transaction)
    if not with_old_versions:
        return {"operations": operations}
    names = {item.partition("=")[0] if "=" in item else item[:-1] for item in operations}
    old = {each.name: each.version for each in manager.installed() if each.name in names}
    return {"operations": operations, "old_versions": old}


def _upgrades(
    manager: Manager, sources: Sources, keep: List[str], release: List[str], disable: List[str]
) -> Reply:
    """Each package's installed version and its newest, and the names of those that must stay."""
    manager.isolate(sources, with_own=True)
    trouble = manager.complaints(manager.refresh(strict=False))
    operations = manager.simulate_upgrade(keep, release, disable)
    newest = dict(item.split("=") for item in operations if "=" in item)
    installed = manager.installed()
    upgrades = {
        each.name: [each.version, newest[each.name]]
        for each in installed
        if newest.get(each.name, each.version) != each.version and each.name not in keep
    }
    left = {each.name for each in installed}.intersection(manager.upgradable())
    return {
        "upgrades": upgrades,
        "left": sorted(left.difference(upgrades, keep)),
        "trouble": trouble,
    }


_KINDS: Dict[str, Callable[..., Reply]] = {
    "reach": _reach,
    "offers": _offers,
    "solve": _solve,
    "upgrades": _upgrades,
}
