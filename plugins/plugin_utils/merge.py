"""Set keys in a TOML or JSON document, and prove that nothing else changed."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable


class MergeError(Exception):
    """The document cannot be edited safely. The message never quotes it."""


def merge(
    data: bytes, settings: list[dict[str, Any]], form: str = "TOML"
) -> tuple[bytes, list[str]]:
    """The new document, and the settings that it took."""
    parse: Callable[[str], Any] = tomllib.loads if form == "TOML" else _json
    try:
        text = data.decode()
        expected = parse(text)
    except ValueError:
        raise MergeError(f"it is not valid {form}") from None
    changed = []
    try:
        for setting in settings:
            (*tables, key), value = setting["key"], setting["value"]
            plain = expected
            for name in tables:
                plain = plain.setdefault(name, {})
            if plain.get(key) != value:
                plain[key] = value
                text = _set(text, tables, key, value) if form == "TOML" else _dumped(expected, text)
                changed.append(f"{'.'.join(setting['key'])} = {json.dumps(value)}")
        is_exact = parse(text) == expected
    except (TOMLKitError, ValueError, TypeError, AttributeError):
        is_exact = False
    if not is_exact:
        raise MergeError("its layout does not let our keys in without changing others")
    return text.encode(), changed


def _json(text: str) -> Any:
    return json.loads(text.strip() or "{}")


def _dumped(document: Any, old: str) -> str:
    indent = re.search(r"\n([ \t]+)", old)
    return json.dumps(document, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"


def _set(text: str, tables: list[str], key: str, value: Any) -> str:
    document = tomlkit.parse(text)
    table: Any = document
    for depth, name in enumerate(tables, 1):
        if name not in table:
            is_inline = isinstance(table, InlineTable)
            table[name] = (
                tomlkit.inline_table() if is_inline else tomlkit.table(depth < len(tables))
            )
        table = table[name]
    table[key] = value
    return tomlkit.dumps(document)
