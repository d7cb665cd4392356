"""The shortest inventory text for a set of nodes."""

import json
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import Any

import yaml

from provisioner.cluster.merge import Document, merged, nested
from provisioner.inventory.names import compress

# A node's settings, each under its dotted name.
FlatSettings = dict[str, Any]
# These are written beside the node, even if every node has the same value.
_NEVER_SHARED = ("address", "group", "kubernetes.node_name", "slurm.node_name", "imex.address")


def inventory(
    nodes: Mapping[str, FlatSettings],
    notes: Sequence[str],
    group_names: Mapping[str, str] | None = None,
) -> str:
    """The text of an inventory, with `notes` as comments at its top.

    What all nodes share goes under `defaults`. If `group_names` proposes a name for each node,
    nodes whose other settings are alike also get a group.
    """
    defaults = _shared_by_all(list(nodes.values()))
    remaining = {name: _without(settings, defaults) for name, settings in nodes.items()}
    groups: dict[str, FlatSettings] = {
        group: {} for settings in nodes.values() for group in settings.get("group", ())
    }
    if group_names:
        groups |= _move_into_groups(remaining, group_names)
    sections = {
        "defaults": _nested(defaults),
        "groups": {name: _nested(settings) for name, settings in groups.items()},
        "nodes": _with_ranges(remaining),
    }
    texts = [_section(title, entries) for title, entries in sections.items() if entries]
    header = "".join(f"# {line}\n" for note in notes for line in note.splitlines())
    return header + "\n".join(["version: 1\n", *texts])


def _shared_by_all(nodes: Sequence[FlatSettings]) -> FlatSettings:
    return {
        name: value
        for name, value in _without(nodes[0], _NEVER_SHARED).items()
        if all(node.get(name) == value for node in nodes)
    }


def _without(settings: FlatSettings, names: Container[str]) -> FlatSettings:
    return {name: value for name, value in settings.items() if name not in names}


def _move_into_groups(
    nodes: dict[str, FlatSettings], group_names: Mapping[str, str]
) -> dict[str, FlatSettings]:
    """Take out of `nodes` the settings that several have alike, and return them as groups."""
    alike = defaultdict(list)
    for name, settings in nodes.items():
        alike[json.dumps(_fit_for_a_group(settings))].append(name)
    groups: dict[str, FlatSettings] = {}
    for members in alike.values():
        shared = _fit_for_a_group(nodes[members[0]])
        if len(members) == 1 or not shared:
            continue
        group = group_names[members[0]]
        if group in groups:
            group += f"-{len(groups) + 1}"
        groups[group] = shared
        for name in members:
            nodes[name] = {"group": group, **_without(nodes[name], shared)}
    return groups


def _fit_for_a_group(settings: FlatSettings) -> FlatSettings:
    """A group describes a kind of machine, and not how it is reached."""
    return {
        name: value
        for name, value in _without(settings, _NEVER_SHARED).items()
        if not name.startswith("ssh.")
    }


def _with_ranges(nodes: dict[str, FlatSettings]) -> dict[str, Document | None]:
    """Nodes with the same settings share an entry, such as gpu[01:04]."""
    alike = defaultdict(list)
    for name, settings in nodes.items():
        alike[json.dumps(settings)].append(name)
    entries = {}
    for names in alike.values():
        for pattern in compress(names).split(","):
            entries[pattern] = _nested(nodes[names[0]]) or None
    return entries


def _nested(settings: FlatSettings) -> Document:
    document: Document = {}
    for name, value in settings.items():
        document = merged(document, nested(name, value))
    return document


def _section(title: str, entries: Mapping[str, Any]) -> str:
    lines = [f"{title}:\n"]
    for key, value in entries.items():
        if value is None:
            lines.append(f"  {_on_one_line(key)}:\n")
        else:
            lines.append(f"  {_on_one_line(key)}: {_on_one_line(value)}\n")
    return "".join(lines)


def _on_one_line(value: Any) -> str:
    if isinstance(value, str) and not value.isprintable():
        # PyYAML would spread it over several lines. JSON is YAML too.
        return json.dumps(value)
    text = yaml.safe_dump(value, sort_keys=False, default_flow_style=True, width=9999)
    return text.removesuffix("...\n").strip()
