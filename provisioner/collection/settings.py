"""From a role's variables to a validated node, by the inventory's own models and rules."""

from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from provisioner.collection import variables
from provisioner.collection.options import PREFIX, Options
from provisioner.collection.variables import COMMAND_ONLY, WHOLE_NODE
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node, Settings
from provisioner.inventory import messages, rules
from provisioner.inventory.errors import dotted
from provisioner.inventory.layers import overlay
from provisioner.model.scalars import Unquoted
from provisioner.model.secrets import Known

_Model = TypeVar("_Model", bound=BaseModel)
# A variable's value by its name, or None if it is not set.
Lookup = Callable[[str], Any]


class SettingsError(Exception):
    """The role's variables are wrong. No message repeats a value, which may be a secret."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(dict.fromkeys(problems)))


def refuse_misspellings(role: str, defined: Collection[str], lookup: Lookup) -> None:
    """Ansible checks a role's parameters, but not variables that come from anywhere else."""
    known = [PREFIX + name for name in Options.model_fields]
    known += [variable.name for variable in variables.of_role(role)]
    unset = [name for name in known if lookup(name) is None]
    prefixes = (PREFIX, *(f"{source}_" for source in variables.sources_of(role)))
    for name in sorted(defined):
        if name.startswith(prefixes) and name not in known:
            for meant in get_close_matches(name, unset, n=1, cutoff=0.9):
                raise SettingsError(f"{name} is not a variable of this role: did you mean {meant}?")


def ignored_variables(role: str, defined: Collection[str], lookup: Lookup) -> list[str]:
    """Warnings of variables that seem meant for the role, and may as well be the user's own."""
    if role == WHOLE_NODE:
        return [
            f"the role node ignores {variable.name}: put {variable.setting} into {PREFIX}settings"
            for variable in variables.of_every_component()
            if lookup(variable.name) is not None
        ]
    prefix = f"{role}_"
    known = [variable.name for variable in variables.of_component(role)]
    unset = [name.removeprefix(prefix) for name in known if lookup(name) is None]
    return [
        f"the role {role} ignores {name}: did you mean {prefix}{meant}?"
        for name in sorted(defined)
        if name.startswith(prefix) and name not in known
        for meant in get_close_matches(name.removeprefix(prefix), unset, n=1)
    ]


def read_options(lookup: Lookup) -> Options:
    given = {name: lookup(PREFIX + name) for name in Options.model_fields}
    stated = {name: value for name, value in given.items() if value is not None}
    return _validated(Options, stated, Path(), lambda setting: PREFIX + setting)


def read_node(role: str, name: str, folder: Path, lookup: Lookup) -> Node:
    """`folder` is where relative paths start."""
    options, own = read_options(lookup), variables.of_role(role)
    names = {variable.setting: variable.name for variable in own}
    stated: dict[str, Any] = {}
    for variable in own:
        if (value := lookup(variable.name)) is not None:
            _set(stated, variable.path, value)

    def variable_of(setting: str) -> str:
        """An error may be about a part of a value, such as one item of a list."""
        return next((names[each] for each in names if setting.startswith(each)), setting)

    node = Node(
        name=name,
        is_from_playbook=True,
        only_component=None if role == WHOLE_NODE else role,
        cluster=None if options.sandbox == "none" else Cluster(sandbox=options.sandbox),
    )
    for layer in (
        _layer(options.defaults, folder, lambda setting: f"{PREFIX}defaults.{setting}"),
        _layer(options.settings, folder, lambda setting: f"{PREFIX}settings.{setting}"),
        _layer(stated, folder, variable_of),
    ):
        node = overlay(node, layer)
    node = node.with_owner_defaults()

    # Any other role takes the driver as it finds it.
    needs_version = role in (WHOLE_NODE, "driver") or node.driver.version
    problems = [
        f"{names.get(setting, setting)} {message}"
        for setting, message in rules.broken(node)
        if needs_version or setting != "driver.version"
    ]
    if problems:
        raise SettingsError(*problems)
    return node


def _layer(given: Mapping[str, Any], folder: Path, named: Callable[[str], str]) -> Settings:
    for setting, reason in COMMAND_ONLY.items():
        if _get(given, tuple(setting.split("."))) is not None:
            raise SettingsError(f"{named(setting)} {reason}")
    body = _as_text(given, (), named)
    # An inventory holds only references to secrets. Here, Ansible has often read them already.
    secrets = {}
    for variable in variables.every_setting():
        if variable.is_secret and isinstance(value := _get(body, variable.path), str):
            if not (value := value.rstrip("\r\n")):
                raise SettingsError(f"{named(variable.setting)} should hold a secret, but is empty")
            secrets[variable.path] = Known.of(value)
            _set(body, variable.path, None)
    layer = _validated(Settings, body, folder, named)
    for path, secret in secrets.items():
        layer = _replaced(layer, path, secret)
    return layer


def _validated(model: type[_Model], body: Any, folder: Path, named: Callable[[str], str]) -> _Model:
    try:
        return model.model_validate(body, context={"folder": folder})
    except ValidationError as failure:
        problems = [
            f"{named(dotted(error['loc']))} {messages.explain(error, model)}"
            for error in failure.errors()
        ]
        raise SettingsError(*problems) from None


def _as_text(value: Any, path: tuple[str, ...], named: Callable[[str], str]) -> Any:
    """A copy with numbers as the text that was typed, which is how an inventory is read."""
    if isinstance(value, Mapping):
        return {key: _as_text(item, (*path, key), named) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item, path, named) for item in value]
    if isinstance(value, float):
        reason = "Ansible has read it as a number, and so cannot tell 550.120 from 550.12"
        raise SettingsError(f"{named(dotted(path))} must be in quotes: {reason}")
    if isinstance(value, int) and not isinstance(value, bool):
        return Unquoted(value)
    return value


def _get(body: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        body = body.get(key) if isinstance(body, Mapping) else None
    return body


def _set(body: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    for key in path[:-1]:
        body = body.setdefault(key, {})
    body[path[-1]] = value


def _replaced(section: _Model, path: tuple[str, ...], value: object) -> _Model:
    name, *rest = path
    if rest:
        value = _replaced(getattr(section, name), tuple(rest), value)
    return section.model_copy(update={name: value})
