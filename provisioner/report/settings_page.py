"""docs/settings.md, written from the inventory's JSON Schema."""

import json
import re
from collections.abc import Iterator

from pydantic.json_schema import JsonSchemaValue

from provisioner.components.node import Settings
from provisioner.inventory.schema import FLEET_SECTIONS, section_schema

_INTRODUCTION = """\
# Settings

This page lists every setting of an inventory. A node's settings may be written under `defaults`, a
group or a node. [Inventory](inventory.md) has the file's rules, and the ways to give a secret.
"""
_TABLE_HEAD = "| Setting | Values | Default | Meaning |\n| --- | --- | --- | --- |\n"
_WORDS_FOR_TYPES = {
    "boolean": "`true`, `false`",
    "integer": "number",
    "string": "text",
    "array": "list",
    "object": "mapping",
}


def render() -> str:
    parts = [_INTRODUCTION, "## Nodes\n", _table(section_schema(Settings), prefix="")]
    for name, section in FLEET_SECTIONS.items():
        schema = section_schema(section)
        parts.append(f"## {name.replace('_', ' ').capitalize()}\n")
        parts.append(_with_links(schema["description"]) + "\n")
        parts.append(_table(schema, prefix=f"{name}."))
    return "\n".join(parts)


def _table(section: JsonSchemaValue, prefix: str) -> str:
    rows = [
        f"| `{name}` | {_values(setting)} | {_default(setting)} | {_meaning(setting)} |\n"
        for name, setting in _settings(section, prefix)
    ]
    return _TABLE_HEAD + "".join(rows)


def _settings(section: JsonSchemaValue, prefix: str) -> Iterator[tuple[str, JsonSchemaValue]]:
    """Each setting with its full name. `NAME` stands for a name that the user chooses."""
    for name, setting in section.get("properties", {}).items():
        yield prefix + name, setting
        yield from _settings(setting, f"{prefix}{name}.")
        member = setting.get("additionalProperties")
        if isinstance(member, dict):
            yield from _settings(member, f"{prefix}{name}.NAME.")
            yield from _settings(member.get("items", {}), f"{prefix}{name}.NAME[].")


def _values(setting: JsonSchemaValue) -> str:
    if "anyOf" in setting:
        return ", ".join(_values(choice) for choice in setting["anyOf"])
    if "enum" in setting:
        return ", ".join(f"`{choice}`" for choice in setting["enum"])
    if "properties" in setting:
        return "section"
    if "title" in setting:
        return str(setting["title"]).lower()
    types = setting["type"]
    return _WORDS_FOR_TYPES[types[0] if isinstance(types, list) else types]


def _default(setting: JsonSchemaValue) -> str:
    if "default" not in setting:
        return ""
    default = setting["default"]
    return f"`{default}`" if isinstance(default, str) else f"`{json.dumps(default)}`"


def _meaning(setting: JsonSchemaValue) -> str:
    return _with_links(" ".join(setting.get("description", "").split()))


def _with_links(description: str) -> str:
    """A description names a page of the manual as `docs/PAGE.md`, with or without an anchor."""
    return re.sub(r"\bdocs/(([\w-]+\.md)(#[\w-]+)?)", r"[\2](\1)", description)
