"""Finds and reads the files that `-i` names, in the order in which they are merged."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from provisioner.inventory import document, messages, node_list
from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.yaml_tree import line_of

TOP_LEVEL = ("version", "defaults", "groups", "nodes", "nodes_from", "rollout", "drift", "cluster")
_SUFFIXES = (".yaml", ".yml", ".json")
_NOT_A_MAPPING = "must be a mapping with at least `nodes`, as in: nodes: {gpu01: {...}}"


@dataclass(frozen=True)
class File:
    path: Path  # as the user spelt it
    root: Any  # a mapping, once the file is known to be an inventory's
    problems: Sequence[Problem]
    is_readable: bool = True

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return self.path.absolute().parent

    @property
    def says_nothing(self) -> bool:
        """Whether the file is empty, or has only comments."""
        return self.root is None and not self.problems


def read_all(paths: Sequence[Path]) -> list[File]:
    """Return the files in the order of merging, or raise if one cannot be merged."""
    files: dict[str, File] = {}
    for named in paths:
        for path in _files_in(named) if os.path.isdir(named) else [named]:
            # A file that is named twice counts in its last place, where it would win anyway.
            files.pop(os.path.realpath(path), None)
            files[os.path.realpath(path)] = _read(path)
    for source in [path for file in files.values() for path in _sources_named_by(file)]:
        if source in files and files[source].path not in paths:
            del files[source]

    if all(file.says_nothing for file in files.values()):
        raise InventoryError(Problem(1, "", _NOT_A_MAPPING, str(paths[0])))
    checked = [_checked(file, is_named=file.path in paths) for file in files.values()]
    if not all(file.is_readable for file in checked):
        raise InventoryError(*problems_of(checked))
    return checked


def problems_of(files: Sequence[File]) -> list[Problem]:
    return [replace(problem, file=str(file.path)) for file in files for problem in file.problems]


def _files_in(folder: Path) -> list[Path]:
    """Return the folder's YAML and JSON files, but for hidden ones such as backups."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        message = f"cannot be read: {error.strerror}"
        raise InventoryError(Problem(0, "", message, str(folder))) from None
    visible = [path for path in entries if not path.name.startswith(".")]
    found = [path for path in visible if path.suffix.lower() in _SUFFIXES and not path.is_dir()]
    if not found:
        message = "is a folder with no .yaml, .yml or .json file"
        raise InventoryError(Problem(0, "", message, str(folder)))
    return found


def _read(path: Path) -> File:
    try:
        return File(path, *document.read(path))
    except InventoryError as error:
        return File(path, None, error.problems, is_readable=False)


def _sources_named_by(file: File) -> list[str]:
    """The real paths under `nodes_from.ansible`, which has not been validated yet."""
    section = file.root.get("nodes_from") if isinstance(file.root, dict) else None
    named = section.get("ansible") if isinstance(section, dict) else None
    return [
        os.path.realpath(file.folder / os.path.expanduser(name))
        for name in (named if isinstance(named, list) else [named])
        if isinstance(name, str) and name.isprintable()
    ]


def _checked(file: File, is_named: bool) -> File:
    """The file with `nodes` as a mapping, or else with the reason why it is no inventory's."""
    if file.says_nothing or not file.is_readable:
        return file
    root, problems = file.root, list(file.problems)
    if not is_named and (stranger := _as_stranger(root)):
        return replace(file, problems=[stranger], is_readable=False)
    if not isinstance(root, dict):
        problems.append(Problem(1, "", _NOT_A_MAPPING))
        return replace(file, problems=problems, is_readable=False)
    if kind := _other_format(root):
        problem = Problem(0, "", messages.needs_import(kind))
        return replace(file, problems=[problem], is_readable=False)
    if isinstance(root.get("nodes"), list):
        root["nodes"] = node_list.as_mapping(root["nodes"], line_of(root, ("nodes",)), problems)
    return replace(file, problems=problems)


def _as_stranger(root: Any) -> Problem | None:
    """Return why a folder's file is no inventory's. Skipping such a file would hide a typo."""
    advice = "Every YAML and JSON file of the folder is read, so move any other kind out of it"
    if not isinstance(root, dict):
        return Problem(1, "", f"is not a mapping of settings. {advice}")
    for key in root:
        if key not in TOP_LEVEL:
            message = messages.unknown_heading(key, TOP_LEVEL).removesuffix("?")
            return Problem(line_of(root, (key,)), key, f"{message}. {advice}")
    return None


def _other_format(root: dict[str, Any]) -> str | None:
    has_ansible_group = any(
        isinstance(body, dict) and ("hosts" in body or "children" in body)
        for key, body in root.items()
        if key not in TOP_LEVEL
    )
    if has_ansible_group or "k0sctl" in str(root.get("apiVersion")):
        return "a k0sctl file" if "apiVersion" in root else "an Ansible inventory"
    return None
