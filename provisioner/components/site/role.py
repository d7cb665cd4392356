"""A site's Ansible role, which is found and fingerprinted when the inventory is read."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from provisioner.model.values import local_path

_FULL_NAME = re.compile(r"(\w+)\.(\w+)\.(\w+)", re.ASCII)
_ENTRY_POINTS = ("tasks/main.yml", "tasks/main.yaml", "meta/main.yml", "meta/main.yaml")
_VAULT_HEADER = b"$ANSIBLE_VAULT;"
_READ_BY_ANSIBLE = ("defaults", "vars", "tasks", "handlers", "files", "templates")
# What tools leave in a role's folder, and what differs between two checkouts of it.
_LITTER = re.compile(
    r"\.(git|ansible|venv|tox|DS_Store|galaxy_install_info|.*\.swp)|__pycache__|.*~"
)


@dataclass(frozen=True)
class Role:
    name: str  # as Ansible is given it: an absolute path, or a full name in a collection
    folder: str
    digest: str  # of its files, wherever they lie
    collection: str  # the folder of its collection, if it is in one
    inventory_folder: str
    has_vault: bool  # some of its files or variables have Ansible Vault's encryption

    @property
    def short_name(self) -> str:
        return os.path.basename(self.name)


def collection_paths(inventory_folder: str) -> list[str]:
    """Where ansible-playbook would look for collections, for a playbook beside the inventory."""
    from ansible import constants  # slow, and rarely needed

    return [os.path.join(inventory_folder, "collections"), *constants.COLLECTIONS_PATHS]


def role_paths(inventory_folder: str) -> list[str]:
    """The same for the roles that a role depends on."""
    from ansible import constants

    return [os.path.join(inventory_folder, "roles"), *constants.DEFAULT_ROLES_PATH]


def _find(value: Any, info: ValidationInfo) -> Role:
    if not isinstance(value, str):
        raise ValueError("must be a role's path, or its full name in a collection")
    inventory_folder = str((info.context or {}).get("folder", Path.cwd()))
    if full_name := _FULL_NAME.fullmatch(value):
        namespace, collection_name, role_name = full_name.groups()
        collection = _find_collection(namespace, collection_name, inventory_folder)
        name, folder = str(value), os.path.join(collection, "roles", role_name)
    else:
        collection = ""
        name = folder = local_path(value, info)
    if not any(Path(folder, entry_point).is_file() for entry_point in _ENTRY_POINTS):
        raise ValueError(
            f"names no role, since {folder} has no tasks/main.yml. Give a path from the "
            "inventory's folder, such as ./roles/NAME, or NAMESPACE.COLLECTION.ROLE"
        )
    try:
        root = Path(folder)
        return Role(name, folder, _digest(root), collection, inventory_folder, _has_vault(root))
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None


def _find_collection(namespace: str, name: str, inventory_folder: str) -> str:
    configured = collection_paths(inventory_folder)
    for path in [*configured, *sys.path]:
        # Ansible takes a path with or without this last part.
        root = Path(path.removesuffix("/").removesuffix("/ansible_collections"))
        folder = root / "ansible_collections" / namespace / name
        if folder.is_dir():
            return str(folder.absolute())
    raise ValueError(
        f"needs the collection {namespace}.{name}, which is not in {', '.join(configured)}: "
        "install it with `ansible-galaxy collection install`"
    )


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files that matter when a role runs, also those behind links.

    A role's tests often have a link to the role or to a folder above it, which would never end.
    """
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        if _LITTER.fullmatch(path.name):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in above):
            yield from files_in(path, above)


def _digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in files_in(folder):
        with path.open("rb") as handle:
            content = hashlib.file_digest(handle, "sha256").digest()
        whole.update(bytes(path.relative_to(folder)) + content)
    return whole.hexdigest()


def _has_vault(folder: Path) -> bool:
    for path in files_in(folder):
        if path.relative_to(folder).parts[0] in _READ_BY_ANSIBLE:
            with path.open("rb") as handle:
                # A whole file starts with the header, and a single value may be anywhere in YAML.
                text = handle.read(-1 if path.suffix in (".yml", ".yaml") else len(_VAULT_HEADER))
            if re.search(rb"(?m)^\s*" + re.escape(_VAULT_HEADER), text):
                return True
    return False


RoleReference = Annotated[
    Role,
    PlainValidator(_find, json_schema_input_type=str),
    PlainSerializer(lambda role: role.name, return_type=str),
]
