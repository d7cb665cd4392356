"""Hosts with their groups and variables, from Ansible's own parser and in its own precedence."""

import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from provisioner.adopt.imported import Request, SourceError, shown
from provisioner.inventory.live.listing import first_bytes, groups_of, is_plugin_file, is_program


@dataclass(frozen=True)
class Host:
    name: str
    groups: list[str]  # a later one wins
    variables: dict[str, Any]


def read(sources: Sequence[Path], request: Request, notes: set[str]) -> list[Host]:
    """Return the sources' hosts. What cannot be read is left out, and named in `notes`."""
    _start_ansible(request.runs_scripts)
    from ansible.constants import INTERNAL_STATIC_VARS
    from ansible.vars.manager import VariableManager

    loader = _loader(notes)
    inventory = _inventory(loader, sources, request, notes)
    manager = VariableManager(loader, inventory)
    # Without --playbook-dir, keep Ansible from reading the variables in the current folder.
    manager.safe_basedir = bool(request.playbook_dir)
    if request.playbook_dir:
        loader.set_basedir(os.path.abspath(request.playbook_dir))
    hosts = []
    for host in inventory.get_hosts():
        variables = manager.get_vars(host=host, include_hostvars=False, stage="all")
        hosts.append(
            Host(
                str(host.name),
                groups_of(host),
                {str(k): v for k, v in variables.items() if k not in INTERNAL_STATIC_VARS},
            )
        )
    return hosts


def names_in(source: Path) -> set[str]:
    """The hosts of one source, even if it refers to groups that only another source defines."""
    _start_ansible(runs_scripts=False)
    return set(_inventory(_loader(set()), [source], Request(sources=()), set()).hosts)


def _start_ansible(runs_scripts: bool) -> None:
    """Import Ansible with our settings, which it reads only once, as it is imported."""
    plugins = ["script", "auto", "yaml", "ini", "toml"] if runs_scripts else ["yaml", "ini", "toml"]
    os.environ.update(
        ANSIBLE_INVENTORY_ENABLED=",".join(plugins),
        ANSIBLE_VARS_ENABLED="host_group_vars",
        ANSIBLE_VARS_PLUGINS=os.devnull,
        ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS="ignore",
        ANSIBLE_INVENTORY_UNPARSED_FAILED="false",
        ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED="false",
    )
    with tempfile.NamedTemporaryFile(suffix=".cfg") as empty:
        # An ansible.cfg can name code to run. Only a plugin that the user asked for may need it.
        if not runs_scripts:
            os.environ["ANSIBLE_CONFIG"] = empty.name
        from ansible.plugins.loader import init_plugin_loader
        from ansible.utils.collection_loader import AnsibleCollectionConfig
        from ansible.utils.display import Display

    # Its complaints quote the file's lines, which may hold passwords.
    Display.display = lambda *_, **__: None
    if not AnsibleCollectionConfig.collection_finder:
        init_plugin_loader()


def _loader(notes: set[str]) -> Any:
    from ansible.errors import AnsibleError
    from ansible.parsing.dataloader import DataLoader

    class SkippingLoader(DataLoader):  # type: ignore[misc]
        """An encrypted file of variables must not cost the plain ones that lie beside it."""

        def load_from_file(self, file_name: str, *args: Any, **options: Any) -> Any:
            if not {"group_vars", "host_vars"} & {*Path(file_name).parts}:
                return super().load_from_file(file_name, *args, **options)
            try:
                content = super().load_from_file(file_name, *args, **options)
                if not content or isinstance(content, Mapping):
                    return content
            except (AnsibleError, ValueError):
                pass
            notes.add(f"{shown(file_name)} is encrypted or damaged, so its variables were left out")
            return None

    return SkippingLoader()


def _inventory(loader: Any, sources: Sequence[Path], request: Request, notes: set[str]) -> Any:
    from ansible.inventory.manager import InventoryManager

    named = {os.path.abspath(source) for source in request.sources}

    class ReportingManager(InventoryManager):  # type: ignore[misc]
        """Ansible only warns of a file that it cannot parse, and its warnings are not shown."""

        def parse_source(self, source: str, cache: bool = False) -> bool:
            is_held_back = not request.runs_scripts and _is_script(source)
            is_parsed = not is_held_back and bool(super().parse_source(source, cache))
            if not (is_parsed or os.path.isdir(source)):
                reason = _why_unparsed(source, request.runs_scripts)
                if source in named:
                    raise SourceError(f"{shown(source)} cannot be imported: {reason}")
                notes.add(f"{shown(source)} was left out: {reason}")
            return is_parsed

    return ReportingManager(loader, [str(source) for source in sources])


def _is_script(path: str) -> bool:
    """Whether Ansible would run it. The INI parser would take its words for hosts."""
    return os.access(path, os.X_OK) and is_program(path)


def _why_unparsed(path: str, runs_scripts: bool) -> str:
    if first_bytes(path).startswith(b"$ANSIBLE_VAULT"):
        return "it is encrypted, so import a copy from `ansible-vault view`"
    if not runs_scripts and (_is_script(path) or is_plugin_file(path)):
        return "it is a script or a plugin's file, and is only run with --run-scripts"
    command = shlex.join(["ansible-inventory", "--graph", "-i", shown(path)])
    return f"Ansible's parser does not accept it, and `{command}` shows why"
