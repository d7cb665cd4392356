"""The roles' public variables, which are the inventory's settings under other names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from pydantic.fields import FieldInfo

from provisioner.components.node import Settings
from provisioner.components.order import COMPONENTS
from provisioner.model.secrets import Secret
from provisioner.model.section import Section
from provisioner.plan import scope

WHOLE_NODE = "node"
ROLES = (WHOLE_NODE, *(component.name for component in COMPONENTS if component.fixes))

_BY_ANSIBLE = "is for the command: a role reaches the node as Ansible's own inventory says"
# Settings that mean nothing to a role, each with the reason.
COMMAND_ONLY = {
    **dict.fromkeys(("managed", "address", "ssh", "execution_node"), _BY_ANSIBLE),
    "out_of_service": "is for the command: leave such a node out of the play's hosts",
    "kubernetes": "is for the command: a role knows nothing of the node's cluster",
    "slurm": "is for the command: a role drains no node",
    "labels": "is for the command: a role rolls out as its play says",
    "secure_boot.console": (
        "is for the command, since a role attends no console: "
        "set secure_boot.mok_password, and enroll the key in person"
    ),
}


@dataclass(frozen=True)
class Variable:
    name: str
    path: tuple[str, ...]  # of its setting
    field: FieldInfo

    @property
    def setting(self) -> str:
        return ".".join(self.path)

    @property
    def is_secret(self) -> bool:
        return Secret in get_args(self.field.annotation)


def every_setting() -> list[Variable]:
    fields = Settings.model_fields.items()
    return [each for name, field in fields for each in _below(name, (name,), field)]


def of_component(name: str) -> list[Variable]:
    return [
        variable
        for setting, start in scope.BY_NAME[name].variables.items()
        for variable in _below(start, (setting,), Settings.model_fields[setting])
    ]


def of_every_component() -> list[Variable]:
    return [variable for component in COMPONENTS for variable in of_component(component.name)]


def sources_of(role: str) -> list[str]:
    """The components whose variables a role reads, its own first."""
    if role == WHOLE_NODE:
        return []
    names = [role, *(component.name for component in scope.of(role).components)]
    if scope.BY_NAME[role].installs_packages:
        names.append("repositories")
    return list(dict.fromkeys(names))


def of_role(role: str) -> list[Variable]:
    return [variable for name in sources_of(role) for variable in of_component(name)]


def _below(name: str, path: tuple[str, ...], field: FieldInfo) -> Iterator[Variable]:
    if ".".join(path) in COMMAND_ONLY:
        return
    if not isinstance(field.default, Section):
        yield Variable(name, path, field)
        return
    for key, inner in type(field.default).model_fields.items():
        yield from _below(f"{name}_{key}", (*path, key), inner)
