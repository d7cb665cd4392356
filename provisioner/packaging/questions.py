"""What is too costly for every probe, and is asked only when a decision needs it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from provisioner.packaging.sources import Source

Answer = Mapping[str, Any]


@dataclass(frozen=True)
class Transaction:
    """What the package manager is told to do."""

    install: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    prefer: dict[str, str] = field(default_factory=dict)  # each package's version, if it is needed
    upgrade: bool = False  # the whole system
    finish: tuple[str, ...] = ()  # packages that an interrupted transaction left half done
    reinstall: bool = False
    replaces: bool = False  # the removals only make way for a driver that is installed
    # The rest is for dnf.
    stream: str = ""  # of the module `nvidia-driver`
    unfiltered: tuple[str, ...] = ()  # repositories whose packages count whatever stream is enabled
    enable: tuple[str, ...] = ()  # repositories to use for this transaction only
    disable: tuple[str, ...] = ()  # repositories to leave out of it


class Question:
    """Something to ask a node's package manager.

    Saved facts find their answers by `key`. A new field must be left out while it is empty, or
    every key would change.
    """

    def __init__(self, **fields: Any) -> None:
        self.fields = fields

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.fields, sort_keys=True).encode()).hexdigest()[:24]


class Unanswered(Exception):
    """Ends an assessment, which is run again once the node has answered."""

    def __init__(self, questions: list[Question]) -> None:
        super().__init__("a question is open")
        self.questions = questions


def reach(source: Source) -> Question:
    """Does this repository answer, with a good signature?"""
    return Question(kind="reach", source=source.described())


def offers(
    sources: tuple[Source, ...],
    pattern: str,
    globs: tuple[str, ...] = (),
    enable: tuple[str, ...] = (),
) -> Question:
    """Which versions of these packages could the node get, with `sources` added to its own?

    A package counts if it matches `pattern` or one of `globs`. `enable` names dnf repositories.
    """
    added = {name: value for name, value in (("globs", globs), ("enable", enable)) if value}
    described = [source.described() for source in sources]
    return Question(kind="offers", sources=described, pattern=pattern, **added)


def solve(
    sources: tuple[Source, ...],
    request: Transaction,
    release: frozenset[str],
    with_old_versions: bool = False,
) -> Question:
    """What would this request do, with our own holds released?"""
    described = [source.described() for source in sources]
    fields = asdict(request) | ({"with_old_versions": True} if with_old_versions else {})
    return Question(kind="solve", sources=described, release=sorted(release), **fields)


def upgrades(
    sources: tuple[Source, ...],
    keep: frozenset[str],
    release: frozenset[str],
    disable: tuple[str, ...],
) -> Question:
    """Which installed packages could be newer, if those in `keep` stay and none is removed?

    `release` names holds of ours to disregard, and `disable` dnf repositories to leave out.
    """
    described = [source.described() for source in sources]
    names = {"keep": sorted(keep), "release": sorted(release), "disable": disable}
    return Question(kind="upgrades", sources=described, **names)


def failure(answer: Answer) -> str:
    """Why there is no answer. Empty if there is one."""
    if not answer.get("failed"):
        return ""
    return str(answer.get("msg") or "no reason given")
