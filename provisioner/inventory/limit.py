"""Selects nodes by a `--limit` pattern, as Ansible would."""

import re
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from provisioner.components.node import Node
from provisioner.inventory.messages import suggestion
from provisioner.inventory.names import compress, expand

# Commas, colons and spaces separate terms. A colon does not within brackets or a `~regex`.
_TERM = re.compile(r"[!&]?~[^,\s]+|(?:\[[^][]*\]|[^,:\s])+")
_GROUP_SLICE = re.compile(r"(?P<group>[^][]+)\[(?P<first>-?\d+)(?::(?P<last>\d*))?\]")


def select(nodes: dict[str, Node], limit: str) -> list[Node]:
    """A term is a name, a group, a range, a wildcard, a `~regex`, a `LABEL=VALUE` or a `@file`.

    `!` before a term leaves its nodes out, and `&` keeps only its nodes.
    """
    wanted: list[set[str]] = []
    required: list[set[str]] = []
    excluded: list[set[str]] = []
    for term in _terms(limit):
        if not term.lstrip("!&"):
            raise ValueError(f"{term} must stand right before its term, with no space")
        names = _matching_nodes(nodes, term.lstrip("!&"))
        if term.startswith("!"):
            excluded.append(names)
        elif term.startswith("&"):
            required.append(names)
        else:
            wanted.append(names)
    if not wanted and (required or excluded):
        wanted.append(set(nodes))
    chosen = set[str]().union(*wanted).intersection(*required).difference(*excluded)
    if not chosen:
        raise ValueError("it selects no node")
    return [node for name, node in nodes.items() if name in chosen]


def _terms(limit: str) -> list[str]:
    terms = []
    for term in _TERM.findall(limit):
        if term.startswith("@"):
            terms += _terms_in_file(term.removeprefix("@"))
        else:
            terms.append(term)
    return terms


def _terms_in_file(path: str) -> list[str]:
    try:
        return Path(path).read_text("utf-8-sig").split()
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None


def _matching_nodes(nodes: dict[str, Node], term: str) -> set[str]:
    if "=" in term and not term.startswith("~"):
        return _labelled(nodes, term)
    if term.startswith("~"):
        patterns = _names_matching_regex(nodes, term)
    else:
        patterns = _group_slice(nodes, term) or set(expand(term))
    wildcards = [pattern for pattern in patterns if "*" in pattern or "?" in pattern]

    def is_selected(name: str) -> bool:
        if name in patterns:
            return True
        return name != "all" and any(fnmatchcase(name, wildcard) for wildcard in wildcards)

    names = {
        name
        for name, node in nodes.items()
        if any(is_selected(each) for each in (name, "all", *node.group))
    }
    # This holds for an exclusion too: a misspelt one would otherwise let the node be changed.
    if not names:
        raise ValueError(f"{term} matches no node or group{_advice(nodes, term, patterns)}")
    return names


def _advice(nodes: dict[str, Node], term: str, patterns: set[str]) -> str:
    """The end of the message about a term that matches nothing."""
    labels = {pair for node in nodes.values() for pair in node.labels.items()}
    for label, value in sorted(labels):
        if term == value:
            return f": did you mean {label}={value}?"
        if term == label:
            return f": a label is selected as {label}=VALUE, with no spaces"
    meant = [name for name, node in nodes.items() if not patterns.isdisjoint(_other_names(node))]
    if meant:
        return f": did you mean {compress(meant)}?"
    groups = {group for node in nodes.values() for group in node.group}
    if close := get_close_matches(term, groups, n=1, cutoff=0.8):
        return f": did you mean {close[0]}?"
    return ""


def _other_names(node: Node) -> set[str]:
    """What a prompt or `sinfo` shows for the node."""
    names = {node.name.partition(".")[0]}
    if node.slurm:
        names.add(node.slurm.name_of(node.name))
    return names


def _labelled(nodes: dict[str, Node], term: str) -> set[str]:
    """The value may be a range or a wildcard too."""
    label, _, value = term.partition("=")
    values = {name: node.labels[label] for name, node in nodes.items() if label in node.labels}
    if label.endswith("!"):
        raise ValueError(f"to leave nodes out, write !{label.removesuffix('!')}={value}")
    if not values:
        known = {each for node in nodes.values() for each in node.labels}
        raise ValueError(f"no node has the label {label}{suggestion(label, known)}")
    present = {str(each) for each in values.values()}
    if value in present:
        wanted = {value}
    else:
        wanted = {
            each for pattern in expand(value) for each in present if fnmatchcase(each, pattern)
        }
    if not wanted:
        raise ValueError(f"no node has {term}{suggestion(value, present)}")
    return {name for name in values if values[name] in wanted}


def _names_matching_regex(nodes: dict[str, Node], term: str) -> set[str]:
    """The names of the nodes and of the groups that match."""
    try:
        regex = re.compile(term.removeprefix("~"))
    except re.error as error:
        raise ValueError(f"{term} is not a regular expression: {error}") from None
    names = {each for name, node in nodes.items() for each in (name, *node.group)}
    return {name for name in names if regex.match(name)}


def _group_slice(nodes: dict[str, Node], term: str) -> set[str]:
    """The members that `GROUP[2]` or `GROUP[0:3]` picks. Ansible counts from 0, with both ends."""
    found = _GROUP_SLICE.fullmatch(term)
    if not found:
        return set()
    # `gpu[1:4]` may also be a range of names, and that meaning comes first.
    if re.search(r"\[\d+:\d+\]$", term) and nodes.keys() & expand(term):
        return set()
    members = [name for name, node in nodes.items() if found["group"] in ("all", *node.group)]
    first = int(found["first"])
    if found["last"] is None:
        is_in_range = -len(members) <= first < len(members)
        return {members[first]} if is_in_range else set()
    if found["last"] == "":
        return set(members[first:])
    return set(members[first : int(found["last"]) + 1])
