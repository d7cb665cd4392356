"""Turns `nodes` that is written as a list into the usual mapping from names to settings."""

from typing import Any

from provisioner.components.node import Settings
from provisioner.inventory.errors import Problem
from provisioner.inventory.yaml_tree import MappingWithLines


def as_mapping(items: list[Any], line: int, problems: list[Problem]) -> MappingWithLines:
    """`line` is that of `nodes`. An item with no line of its own is reported at the one before."""
    nodes = MappingWithLines()
    for index, item in enumerate(items):
        if isinstance(item, MappingWithLines) and item:
            line = min(item.lines.values())
        name, settings = _name_and_settings(item)
        if not isinstance(name, str):
            problems.append(Problem(line, f"nodes[{index}]", "needs a name, as in `name: gpu01`"))
        elif name in nodes:
            problems.append(Problem(line, f"nodes.{name}", "is given twice: keep one"))
        else:
            nodes.add(str(name), settings, line)
    return nodes


def _name_and_settings(item: Any) -> tuple[Any, Any]:
    """An item is a name, settings that include a `name`, or one `NAME: settings` pair."""
    if not isinstance(item, MappingWithLines):
        return item, None
    if "name" in item:
        settings = MappingWithLines()
        settings.update({key: value for key, value in item.items() if key != "name"})
        settings.lines = item.lines
        return item["name"], settings
    if len(item) == 1:
        [key] = item
        if key != "group" and key not in Settings.model_fields:
            return key, item[key]
    return None, None
