"""A layer is the settings of `defaults`, of a group or of a node, as they were written."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from provisioner.components.node import Settings
from provisioner.inventory.errors import Location
from provisioner.model.section import Section

_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class Layer:
    location: Location
    settings: Settings
    rejected: frozenset[str]  # settings that were left out for their errors
    groups: tuple[str, ...] | None = None


def place_of(layers: list[Layer], setting: str) -> Location | None:
    """In the nearest layer that has the most of the setting's path. None if it was rejected."""
    rejected = [f"{path}.".lstrip(".") for layer in layers for path in layer.rejected]
    if any(f"{setting}.".startswith(path) for path in rejected):
        return None
    path = tuple(setting.split("."))
    return (*max(reversed(layers), key=lambda x: depth(x.settings, path)).location, *path)


def overlay(base: _Model, over: BaseModel) -> _Model:
    """Sections merge key by key. Anything else, a list or a secret too, is replaced."""
    given = {name: getattr(over, name) for name in over.model_fields_set}
    for name, value in given.items():
        if isinstance(value, Section):
            given[name] = overlay(getattr(base, name), value)
    return base.model_copy(update=given) if given else base


def depth(settings: object, path: tuple[str, ...]) -> int:
    if path and isinstance(settings, Section) and path[0] in settings.model_fields_set:
        return 1 + depth(getattr(settings, path[0]), path[1:])
    return 0


def without(body: Any, location: Location, model: Any) -> tuple[dict[str, Any], Location]:
    """A copy of a section without the setting that `location` leads into, and that setting."""
    if not location or not isinstance(body, dict):
        return {}, ()
    name = str(location[0])
    rest = {key: value for key, value in body.items() if key != name}
    with suppress(KeyError, TypeError):
        inner = model.model_fields[name].annotation
        if location[1:] and issubclass(inner, Section):
            rest[name], where = without(body[name], location[1:], inner)
            return rest, (name, *where)
    return rest, (name,)
