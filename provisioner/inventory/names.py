"""Node names: Ansible's range syntax, both ways, and --limit patterns."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import groupby, product
from math import prod
from pathlib import Path

from provisioner.components.node import Node

MAX_NODES = 100_000
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}")
_TERM = re.compile(r"[!&]?~[^,\s]+|(?:\[[^][]*\]|[^,:\s])+")
_RANGE = re.compile(r"\[([^][]*)\]")


def expand(pattern: str) -> list[str]:
    pieces = _RANGE.split(pattern)
    parts = [_members(piece) if index % 2 else [piece] for index, piece in enumerate(pieces)]
    if prod(map(len, parts)) > MAX_NODES:
        raise ValueError(f"expands to more than {MAX_NODES} nodes")
    return ["".join(combination) for combination in product(*parts)]


def check(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError("a node's name has only letters, digits, dots, dashes and underscores")
    if name in ("all", "ungrouped"):
        raise ValueError(f"`{name}` is Ansible's name for a group: rename the node")


def _members(text: str) -> list[str]:
    found = re.fullmatch(
        r"(?:([0-9]{1,9}):([0-9]{1,9})|([a-z]:[a-z]|[A-Z]:[A-Z]))(?::([1-9]\d{0,8}))?", text
    )
    if not found:
        raise ValueError("a range looks like [01:16], [a:f] or [0:30:2]")
    first, last, letters, step = found.groups()
    start, stop = map(ord, letters.split(":")) if letters else (int(first), int(last))
    if start > stop:
        raise ValueError("a range must not run backwards")
    values = range(start, stop + 1, int(step or 1))
    if letters:
        return [chr(value) for value in values]
    width = len(first) if first.startswith("0") else 1
    if width > 1 and len(last) != width:
        raise ValueError("both ends of a zero-padded range need the same number of digits")
    if len(values) > MAX_NODES:
        raise ValueError(f"expands to more than {MAX_NODES} nodes")
    return [f"{value:0{width}}" for value in values]


def compress(names: Iterable[str]) -> str:
    """`gpu[01:03],bench`, which --limit accepts."""
    families: dict[tuple[str, int, str], list[int]] = defaultdict(list)
    for name in names:
        if found := re.fullmatch(r"(.*?)(\d{1,9})(\D*)", name):
            families[found[1], len(found[2]), found[3]].append(int(found[2]))
        else:
            families[name, 0, ""] = []
    terms = []
    for (stem, width, tail), values in sorted(families.items()):
        terms += [] if values else [stem]
        for _, pairs in groupby(enumerate(sorted(values)), lambda pair: pair[1] - pair[0]):
            run = [f"{value:0{width}}" for _, value in pairs]
            terms.append(f"{stem}[{run[0]}:{run[-1]}]{tail}" if run[1:] else stem + run[0] + tail)
    return ",".join(terms)


def select(nodes: dict[str, Node], limit: str) -> list[Node]:
    """Names, groups, ranges and wildcards. `!` leaves a term out, and `&` requires it."""
    terms = [word for term in _TERM.findall(limit) for word in _from_file(term)]
    found = [(term[0], _matches(nodes, term.lstrip("!&"))) for term in terms]
    wanted = [names for sign, names in found if sign not in "!&"]
    chosen = set().union(*wanted) if wanted or not terms else set(nodes)
    for sign, names in found:
        chosen = chosen - names if sign == "!" else chosen & names if sign == "&" else chosen
    if not chosen:
        raise ValueError("it selects no node")
    return [node for name, node in nodes.items() if name in chosen]


def _from_file(term: str) -> list[str]:
    try:
        return Path(term[1:]).read_text("utf-8-sig").split() if term.startswith("@") else [term]
    except OSError as error:
        raise ValueError(f"{term[1:]} cannot be read: {error.strerror}") from None


def _slice(nodes: dict[str, Node], term: str) -> set[str]:
    """Of a group, as Ansible counts: from 0, and with both ends. A range of names comes first."""
    part = re.fullmatch(r"([^][]+)\[(-?\d+)(:(\d*))?\]", term)
    if not part or (re.search(r"\[\d+:\d+\]$", term) and nodes.keys() & expand(term)):
        return set()
    members = [name for name, node in nodes.items() if part[1] in ("all", *node.group)]
    last = int(part[4] or -1) if part[3] else int(part[2])
    return set(members[int(part[2]) : last + 1 or None])


def _matches(nodes: dict[str, Node], term: str) -> set[str]:
    if term.startswith("~"):
        try:
            is_match = re.compile(term[1:]).match
        except re.error as error:
            raise ValueError(f"{term} is not a regular expression: {error}") from None
        patterns = {x for name, node in nodes.items() for x in (name, *node.group) if is_match(x)}
    else:
        patterns = _slice(nodes, term) or set(expand(term))
    wild = [pattern for pattern in patterns if "*" in pattern or "?" in pattern]
    names = {
        name
        for name, node in nodes.items()
        for label in (name, "all", *node.group)
        if label in patterns or any(fnmatchcase(label, p) for p in wild if label != "all")
    }
    # Even in an exclusion: a misspelt one would otherwise let the node be changed.
    if not names:
        raise ValueError(f"{term} matches no node or group")
    return names
