"""Builds mappings and lists from the YAML parser's events.

PyYAML's own constructor will not do: it forgets lines, drops duplicate keys without a word, and
turns a version such as 550.120 into a number. Here every scalar stays the text that was typed.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from provisioner.inventory.errors import InventoryError, Location, Problem, dotted
from provisioner.model.scalars import Unquoted, Vaulted

MAX_DEPTH = 32
MAX_EXPANDED = 5_000_000
_NULLS = ("", "~", "null", "Null", "NULL")
_STANDARD_TAGS = [
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")
]


class MappingWithLines(dict[str, Any]):
    """A mapping that knows on which line each of its keys was written."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}

    def add(self, key: str, value: Any, line: int) -> None:
        self[key] = value
        self.lines[key] = line


def line_of(root: object, location: Location) -> int:
    """The line of a setting, or of its nearest parent that is in the file."""
    line = 1
    value = root
    for part in location:
        if isinstance(value, MappingWithLines) and isinstance(part, str) and part in value.lines:
            line = value.lines[part]
            value = value.get(part)
        elif isinstance(value, list) and isinstance(part, int) and part < len(value):
            value = value[part]
    return line


def written_depth(root: object, location: Location) -> int:
    """How many of the location's leading keys are in the file."""
    value = root
    for depth, part in enumerate(location):
        if not isinstance(value, dict) or part not in value:
            return depth
        value = value[part]
    return len(location)


class TreeBuilder:
    """An alias shares its anchor's value, so no document grows in memory by expansion."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.problems: list[Problem] = []
        self._events = events
        self._anchors: dict[str, Any] = {}
        # Both count values as if every alias were written out, which is what later steps walk.
        self._anchor_sizes: dict[str, int] = {}
        self._size = 0
        # The same for levels of nesting: below each anchor, and the deepest in the current value.
        self._anchor_depths: dict[str, int] = {}
        self._deepest = 0

    def document(self) -> Any:
        """The first document that is not empty."""
        first = None
        for event in self._events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            content = self._value(next(self._events), ())
            if first is None:
                first = content
            elif content is not None:
                self._complain(event, (), "a second YAML document starts here: remove the `---`")
        return first

    def _complain(self, event: Any, location: Location, message: str) -> None:
        self.problems.append(Problem(event.start_mark.line + 1, dotted(location), message))

    def _value(self, event: Any, location: Location) -> Any:
        size_before = self._size
        self._size += 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, location)
        deepest_before, self._deepest = self._deepest, 0
        self._reach_depth(event, len(location))
        value = self._written_value(event, location)
        if event.anchor:
            self._anchors[event.anchor] = value
            self._anchor_sizes[event.anchor] = self._size - size_before
            self._anchor_depths[event.anchor] = self._deepest - len(location)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _reach_depth(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            self._complain(event, (), f"nested more than {MAX_DEPTH} levels deep")
            raise InventoryError(*self.problems)
        self._deepest = max(self._deepest, depth)

    def _alias(self, event: Any, location: Location) -> Any:
        self._reach_depth(event, len(location) + self._anchor_depths.get(event.anchor, 0))
        self._size += self._anchor_sizes.get(event.anchor, 0)
        if self._size > MAX_EXPANDED:
            self._complain(event, (), f"aliases expand to more than {MAX_EXPANDED} values")
            raise InventoryError(*self.problems)
        if event.anchor not in self._anchors:
            self._complain(event, location, "this alias has no finished anchor before it")
        return self._anchors.get(event.anchor)

    def _written_value(self, event: Any, location: Location) -> Any:
        if event.tag == "!vault" and isinstance(event, yaml.ScalarEvent):
            return Vaulted(event.value)
        if event.tag and event.tag not in _STANDARD_TAGS:
            message = "YAML tags are not supported: quote text that has a `!`"
            self._complain(event, location, message)
        if isinstance(event, yaml.ScalarEvent):
            return _scalar(event)
        if isinstance(event, yaml.SequenceStartEvent):
            return self._list(location)
        return self._mapping(location)

    def _list(self, location: Location) -> list[Any]:
        items: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            items.append(self._value(event, (*location, len(items))))
        return items

    def _mapping(self, location: Location) -> MappingWithLines:
        mapping = MappingWithLines()
        merges = []
        for event in self._events:
            if isinstance(event, yaml.MappingEndEvent):
                break
            key = self._value(event, (*location, "?"))
            name = key if isinstance(key, str) else "?"
            value = self._value(next(self._events), (*location, name))
            if not isinstance(key, str):
                self._complain(event, location, "a key must be text: quote a value that has `{{`")
            elif key == "<<":
                merges.append((event, value))
            elif key in mapping:
                message = f"is given twice, first on line {mapping.lines[key]}: keep one"
                self._complain(event, (*location, key), message)
            else:
                mapping.add(str(key), value, event.start_mark.line + 1)
        for event, value in merges:
            self._merge(mapping, value, event, location)
        return mapping

    def _merge(self, mapping: MappingWithLines, value: Any, event: Any, location: Location) -> None:
        """Follows a `<<` key, which adds the keys that the mapping does not have itself."""
        sources = value if isinstance(value, list) else [value]
        for source in sources:
            if not isinstance(source, MappingWithLines):
                self._complain(event, location, "`<<` merges mappings only")
                continue
            # In the file's order, so that the inventory's digest is the same in every run.
            for key in source:
                if key not in mapping:
                    mapping.add(key, source[key], source.lines[key])


def _scalar(event: yaml.ScalarEvent) -> str | None:
    is_unquoted = event.implicit[0]
    if not is_unquoted:
        return str(event.value)
    if event.value in _NULLS:
        return None
    return Unquoted(event.value)
