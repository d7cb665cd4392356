"""Lay our settings over a document that others write to as well."""

import json
from collections.abc import Iterator
from typing import Any

Document = dict[str, Any]
# Lists in which each word is a setting of its own.
_SETS = ("featureGates", "disabledFeatureGates")


def dig(document: Any, *path: str) -> Any:
    for name in path:
        document = document.get(name) if isinstance(document, dict) else None
    return document


def nested(path: str, value: Any) -> Document:
    *parents, last = path.split(".")
    document = {last: value}
    for name in reversed(parents):
        document = {name: document}
    return document


def _members(key: str, value: Any) -> Document | None:
    """The parts of a value that can be ours one by one, by name."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and key == "env":
        return {str(dig(item, "name")): item for item in value}
    return {str(item): item for item in value} if isinstance(value, list) and key in _SETS else None


def shape(ours: Any, key: str = "") -> Any:
    """Which settings are ours, without their values, which may be private."""
    if isinstance(ours, dict):
        return {name: shape(value, name) for name, value in ours.items()}
    members = _members(key, ours)
    return True if members is None else dict.fromkeys(members, True)


def merged(theirs: Any, ours: Any, earlier: Any = None, key: str = "") -> Any:
    """`earlier` is the shape of what was ours last time. What has left it is taken out."""
    present, wanted = _members(key, theirs), _members(key, ours)
    if present is None or wanted is None or isinstance(theirs, list) != isinstance(ours, list):
        return ours
    was = earlier if isinstance(earlier, dict) else {}
    result = dict(present)
    for name in was.keys() & present.keys() - wanted.keys():
        has_parts = isinstance(was[name], dict) and _members(name, present[name]) is not None
        rest = has_parts and merged(present[name], type(present[name])(), was[name], name)
        if rest:
            result[name] = rest
        else:
            del result[name]
    for name, value in wanted.items():
        is_item = isinstance(ours, list)
        result[name] = value if is_item else merged(present.get(name), value, was.get(name), name)
    return list(result.values()) if isinstance(ours, list) else result


def leaves(document: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    members = _members(path[-1] if path else "", document)
    if members is None:
        yield path, document
        return
    for name, value in members.items():
        if isinstance(document, list):
            yield (*path, name), value.get("value", value) if isinstance(value, dict) else True
        else:
            yield from leaves(value, (*path, name))


def diff(old: Document, new: Document, private: Document | None = None) -> list[str]:
    """Old values are not shown, and nor are the new ones of `private`."""
    before, after, hidden = (dict(leaves(document)) for document in (old, new, private or {}))
    lines = [f"- {'.'.join(path)}" for path in before.keys() - after.keys()]
    for path, value in after.items():
        if path not in before or before[path] != value:
            text = json.dumps(value)
            shown = (
                "..."
                if len(text) > 100 or (path in hidden and value not in (True, False))
                else text
            )
            lines.append(f"{'~' if path in before else '+'} {'.'.join(path)}: {shown}")
    return sorted(lines, key=lambda line: line[2:])
