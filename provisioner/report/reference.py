"""The references for settings and findings. Run as a module, it writes them to a folder."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import yaml

from provisioner import catalog
from provisioner.inventory.cluster import Cluster
from provisioner.inventory.model import VERSION, Settings
from provisioner.inventory.rollout import Drift, Rollout
from provisioner.inventory.secrets import Secret
from provisioner.inventory.section import Section
from provisioner.inventory.values import Program

SECTIONS: dict[str, type[Section]] = {"rollout": Rollout, "drift": Drift, "cluster": Cluster}
_SCALAR: dict[str, Any] = {"type": ["string", "number"]}
_CURES = {
    r"^`(safe|restart|reboot)`": r"`apply` mends it, at the level \1",
    r"^Stops$": "Nothing is changed until you remove the cause, which the finding names",
    r"^Stops; ": "Nothing is changed meanwhile; ",
    r"^$": "None is needed: a warning changes nothing, and does not affect the exit code",
}


def _data(name: str) -> Any:
    return yaml.safe_load(Path(catalog.__file__).with_name(f"{name}.yaml").read_text("utf-8"))


def _plain(markdown: str) -> str:
    return re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", markdown)


def setting_names(model: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if isinstance(field.default, Section):
            yield from setting_names(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + (field.alias or name)


def explanations() -> dict[str, dict[str, str]]:
    data, found = _data("findings"), dict[str, dict[str, str]]()
    for row in data["findings"]:
        cure = _plain(row["cure"])
        for pattern, wording in _CURES.items():
            cure = re.sub(pattern, wording, cure)
        if (part := row["ids"][0].split(".")[0]) in ("cluster", "mke", "node"):
            cure = cure.replace("`apply` mends", "`cluster apply` mends")
        told = {"cause": _plain(row["cause"]), "evidence": data["evidence"][part], "cure": cure}
        found |= dict.fromkeys(row["ids"], told)
    return found


def _described(kind: Any, path: str, meanings: dict[str, str]) -> dict[str, Any]:
    origin, parts = get_origin(kind), [x for x in get_args(kind) if x is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(parts) == 1):
        return _described(parts[0], path, meanings)
    if origin in (Union, UnionType):
        return {"anyOf": [_described(part, path, meanings) for part in parts]}
    if origin is Literal:
        return {"enum": parts}
    if origin is tuple or kind is Program:
        items = _described(parts[0] if parts else str, path, meanings)
        return {"type": ["array", *["string"] * path.endswith("filter.")], "items": items}
    if origin is dict:
        return {"type": "object", "additionalProperties": _described(parts[1], path, meanings)}
    if kind is Secret:
        return {"type": ["object", "string"], "propertyNames": {"enum": list(Secret.model_fields)}}
    if isinstance(kind, type) and issubclass(kind, Section):
        fields = {
            field.alias or name: field.annotation for name, field in kind.model_fields.items()
        }
        properties = {
            name: _described(own, f"{path}{name}.", meanings)
            | {"description": meanings.get(path + name, "")}
            for name, own in fields.items()
        }
        return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
    simple: dict[Any, dict[str, Any]] = {
        bool: {"type": "boolean"},
        int: {"type": "integer"},
        Any: {},
    }
    return simple.get(kind, _SCALAR)


def schema() -> dict[str, Any]:
    """It checks names and kinds. `validate` checks the rest."""
    meanings = {name: _plain(row["meaning"]) for row in _data("settings") for name in row["names"]}
    settings, shared = _described(Settings, "", meanings), {"$ref": "#/definitions/settings"}
    node = {
        **settings,
        "properties": {**settings["properties"], "group": {"type": ["string", "array"]}},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "provisioner inventory",
        "definitions": {"settings": settings},
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "version": {"const": VERSION},
            "defaults": shared,
            "groups": {"type": "object", "additionalProperties": shared},
            "nodes": {"type": ["object", "array"], "additionalProperties": node},
            **{name: _described(model, f"{name}.", meanings) for name, model in SECTIONS.items()},
        },
    }


def _table(head: tuple[str, ...], rows: list[dict[str, Any]]) -> str:
    lines = [" | ".join(head), " | ".join(["---"] * len(head))]
    for names, *rest in (row.values() for row in rows):
        lines.append(" | ".join([", ".join(f"`{name}`" for name in names), *rest]))
    return "".join(f"| {line} |\n".replace("  |", " |") for line in lines)


def pages() -> dict[str, str]:
    rows, head = _data("settings"), ("Setting", "Values", "Meaning")
    parts = {"Nodes": [row for row in rows if row["names"][0].split(".")[0] not in SECTIONS]}
    parts |= {n.title(): [r for r in rows if r["names"][0].startswith(f"{n}.")] for n in SECTIONS}
    note = "<!-- Generated by `make docs` from provisioner/catalog/{}.yaml -->\n\n"
    return {
        "settings.md": note.format("settings")
        + "# Settings\n\nWhere choices are listed, the first is the default. "
        "[Inventory](inventory.md) has the file's rules.\n"
        + "".join(f"\n## {title}\n\n{_table(head, own)}" for title, own in parts.items()),
        "findings.md": note.format("findings")
        + "# Findings\n\nAn id never changes, and `provisioner explain ID` says where to look. "
        "**Fix** is the usual\ndisruption of the tool's own repair. *Stops* means that nothing is "
        "changed until the cause is gone.\n\n"
        + _table(("Id", "Meaning", "Fix"), _data("findings")["findings"]),
    }


if __name__ == "__main__":
    for file, text in pages().items():
        Path(sys.argv[1], file).write_text(text, "utf-8")
