"""Answers that are too costly for every probe. Each works in a temporary package cache."""

import re
from typing import Any, Callable, Dict, List

from . import apt
from .redact import repository_urls
from .shell import Failure, Reply, must, outcome

Sources = List[Dict[str, Any]]
UPDATE_SECONDS = 600


def answer(questions: Dict[str, Dict[str, Any]], network: Dict[str, Any]) -> Reply:
    def one(kind: str, **fields: Any) -> Reply:
        with apt.session(network) as manager:
            return outcome(lambda: _KINDS[kind](manager, **fields))

    return {"answers": {key: one(**question) for key, question in questions.items()}}


def _reach(manager: apt.Apt, source: Dict[str, Any]) -> Reply:
    manager.isolate([source], with_own=False)
    done = manager.download("update", "--error-on=any", timeout=UPDATE_SECONDS)
    if done.rc:
        raise Failure(apt.complaints(done))
    return {}


def _refresh(manager: apt.Apt, sources: Sources) -> str:
    """Someone else's dead repository is no reason to stop, but may explain what is missing."""
    manager.isolate(sources, with_own=True)
    return apt.complaints(manager.download("update", timeout=UPDATE_SECONDS))


def _offers(manager: apt.Apt, sources: Sources, pattern: str) -> Reply:
    trouble = _refresh(manager, sources)

    def ask(verb: str, names: List[str]) -> str:
        return must(manager.command("apt-cache", verb, *names), 300) if names else ""

    known = must(manager.command("apt-cache", "pkgnames"), 300).split()
    names = sorted(name for name in known if re.fullmatch(pattern, name))
    records = ask(
        "show", [name for name in names if name.startswith(("linux-", "libnvidia-compute"))]
    )
    return {
        "trouble": trouble,
        "madison": repository_urls(ask("madison", names)),
        "records": "\n".join(re.findall(r"(?m)^(?:Package|Version|Depends): .*", records)),
    }


def _solve(manager: apt.Apt, sources: Sources, release: List[str], **wish: Any) -> Reply:
    _refresh(manager, sources)
    manager.prefer(wish["prefer"])
    manager.disregard_holds(release)
    done = manager.simulate(wish)
    if done.rc:
        raise Failure(apt.complaints(done))
    return {"operations": apt.operations(done.out)}


_KINDS: Dict[str, Callable[..., Reply]] = {"reach": _reach, "offers": _offers, "solve": _solve}
