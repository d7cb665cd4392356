"""Work out which inventory sources Ansible would merge, from those that the user named."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from provisioner.adopt import ansible_config
from provisioner.adopt.ansible_config import Config
from provisioner.adopt.imported import Request, SourceError, shown


@dataclass
class Layers:
    sources: list[Path] = field(default_factory=list)  # absolute; a later one wins
    # Where Ansible is run, and so where a relative path in a variable starts.
    project: Path = field(default_factory=Path.cwd)
    # If given, the other sources only add groups and variables to the hosts of this one.
    hosts_from: Path | None = None
    notes: set[str] = field(default_factory=set)


def find(request: Request) -> Layers:
    layers = Layers()
    named_configs = []
    for path in (Path(os.path.abspath(source)) for source in request.sources):
        if ansible_config.is_config(path):
            named_configs.append(ansible_config.read(path))
            _add_sources_of(named_configs[-1], layers)
        else:
            layers.sources.append(path)
    if not named_configs and (config := _nearby_config(layers)):
        layers.notes.update(config.notes)
        if not request.alone:
            _add_related_sources(config, layers, request.runs_scripts)
    if not request.playbook_dir:
        _note_playbook_variables(layers)
    return layers


def _add_sources_of(config: Config, layers: Layers) -> None:
    if not config.sources:
        raise SourceError(
            f"{shown(config.path)} has no `inventory` under [defaults]: name the inventory"
        )
    layers.project = config.path.parent
    layers.notes.update(config.notes)
    for source in config.sources:
        if os.path.exists(source):
            layers.sources.append(source)
        else:
            layers.notes.add(f"{shown(config.path)} names {shown(source)}, which does not exist")


def _nearby_config(layers: Layers) -> Config | None:
    """An ansible.cfg that names one of the sources, or else the likeliest one to be in use."""
    configs = []
    for path in dict.fromkeys(p for source in layers.sources for p in ansible_config.near(source)):
        try:
            configs.append(ansible_config.read(path))
        except SourceError as error:
            layers.notes.add(f"{error}, so any other sources that it names were left out")
    naming = [config for config in configs if any(map(config.covers, layers.sources))]
    candidates = naming or configs
    return candidates[0] if candidates else None


def _add_related_sources(config: Config, layers: Layers, runs_scripts: bool) -> None:
    """If the user named only some of this file's sources, add the others or say why not."""
    given = [source.resolve() for source in layers.sources]
    others = [source for source in config.sources if source.resolve() not in given]
    if not (others and any(map(config.covers, given))):
        return
    where = shown(config.path)
    # A list is the user's own choice, and --run-scripts permits only what the user named.
    if len(given) > 1 or runs_scripts or not _is_read_with(layers.sources[0], config):
        layers.notes.add(
            f"{where} also names {_listed(others)}, whose groups and variables were left "
            f"out: to have them, import {where}"
        )
        return
    layers.hosts_from = layers.sources[0]
    layers.sources = []
    _add_sources_of(config, layers)
    layers.notes.add(
        f"{where} also names {_listed(others)}, so groups and variables were taken from "
        f"there too: --alone leaves them out, and importing {where} adds their hosts"
    )


def _is_read_with(source: Path, config: Config) -> bool:
    """Ansible looks for group_vars beside each source, and not in a folder's subfolders."""
    named = [own.resolve() for own in config.sources]
    return source.resolve() in named or (source.is_file() and source.parent.resolve() in named)


def _note_playbook_variables(layers: Layers) -> None:
    """ansible-playbook also reads the variables beside a playbook. ansible-inventory does not."""
    read = {(s if s.is_dir() else s.parent).resolve() for s in layers.sources}
    candidates = {layers.project.resolve(), *(folder.parent for folder in read)}
    candidates |= {folder / "playbooks" for folder in candidates}
    for folder in candidates - read:
        paths = [folder / "group_vars", folder / "host_vars"]
        found = [path for path in paths if os.path.isdir(path)]
        if found:
            layers.notes.add(
                f"the variables in {_listed(found)} were left out: if your playbooks use them, "
                f"give --playbook-dir {shown(folder)}"
            )


def _listed(paths: Sequence[Path]) -> str:
    return ", ".join(map(shown, paths))
