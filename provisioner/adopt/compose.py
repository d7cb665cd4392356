"""The shortest inventory text for a set of nodes."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from provisioner.cluster.merge import Document, merged, nested
from provisioner.inventory.names import compress

# A node's settings, each under its dotted name.
Flat = dict[str, Any]
_OWN = ("address", "group", "kubernetes.node_name")


def _tree(flat: Flat) -> Document:
    document: Document = {}
    for name, value in flat.items():
        document = merged(document, nested(name, value))
    return document


def _shared(flats: Sequence[Flat]) -> Flat:
    return {
        k: v for k, v in flats[0].items() if k not in _OWN and all(f.get(k) == v for f in flats)
    }


def inventory(
    nodes: Mapping[str, Flat], notes: Sequence[str], kinds: Mapping[str, str] | None = None
) -> str:
    """What all share goes under `defaults`. With `kinds`, like nodes get a group of that name."""
    defaults = _shared(list(nodes.values()))
    rest = {
        name: {k: v for k, v in own.items() if k not in defaults} for name, own in nodes.items()
    }
    groups: dict[str, Flat] = {name: {} for own in nodes.values() for name in own.get("group", ())}
    groups |= _group(rest, kinds) if kinds else {}
    alike = defaultdict(list)
    for name, own in rest.items():
        alike[json.dumps(own)].append(name)
    entries = {
        pattern: _tree(rest[names[0]]) or None
        for names in alike.values()
        for pattern in compress(names).split(",")
    }
    sections = {
        "defaults": _tree(defaults),
        "groups": {name: _tree(own) for name, own in groups.items()},
        "nodes": entries,
    }
    texts = ["version: 1\n"]
    for title, body in sections.items():
        lines = [
            f"  {_flow(key)}:{'' if own is None else ' ' + _flow(own)}\n"
            for key, own in body.items()
        ]
        texts += [f"{title}:\n{''.join(lines)}"] * bool(lines)
    header = "".join(f"# {line}\n" for note in notes for line in note.splitlines())
    return header + "\n".join(texts)


def _flow(value: Any) -> str:
    """On one line."""
    if isinstance(value, str) and not value.isprintable():
        return json.dumps(value)
    return (
        yaml.safe_dump(value, sort_keys=False, default_flow_style=True, width=9999)
        .removesuffix("...\n")
        .strip()
    )


def _group(rest: dict[str, Flat], kinds: Mapping[str, str]) -> dict[str, Flat]:
    """Moves the settings that several nodes have alike into groups, and returns those."""
    common = {
        name: {k: v for k, v in own.items() if k not in _OWN and not k.startswith("ssh.")}
        for name, own in rest.items()
    }
    counts, groups = Counter(map(json.dumps, common.values())), dict[str, Flat]()
    for name, own in common.items():
        if own and counts[json.dumps(own)] > 1:
            fresh = kinds[name] + f"-{len(groups) + 1}" * (kinds[name] in groups)
            group = next((known for known in groups if groups[known] == own), fresh)
            groups[group] = own
            rest[name] = {"group": group, **{k: v for k, v in rest[name].items() if k not in own}}
    return groups
