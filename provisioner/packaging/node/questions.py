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


def _solve(manager: Manager, sources: Sources, release: List[str], **transaction: Any) -> Reply:
    """`release` names the packages whose holds are ours to lift."""
    manager.isolate(sources, with_own=True)
    manager.disregard_holds(release)
    manager.refresh(strict=False)
    manager.prepare(transaction)
    return {"operations": manager.simulate(transaction)}


_KINDS: Dict[str, Callable[..., Reply]] = {"reach": _reach, "offers": _offers, "solve": _solve}
