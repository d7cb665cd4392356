"""A layer is the settings of `defaults`, of a group or of a node, as one file has them.

Lists of layers run from the farthest, `defaults`, to the nearest, which wins.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from provisioner.components.node import Settings
from provisioner.inventory.errors import Location
from provisioner.inventory.validation import Validator
from provisioner.model.section import ByName, RevocableByName, Section

_Model = TypeVar("_Model", bound=BaseModel)
# Among a layer's rejected settings, this stands for all of them.
EVERY_SETTING = ""


@dataclass(frozen=True)
class Layer:
    validator: Validator  # of the file that has it
    location: Location
    settings: Settings
    rejected: frozenset[str]  # the settings that were left out because they have errors
    groups: tuple[str, ...] | None = None  # None if the layer has no `group` key
    is_from_source: bool = False  # it has the variables of a host of `nodes_from`

    def rejects(self, setting: str) -> bool:
        """Whether the setting, or a section that holds it, was left out."""
        if EVERY_SETTING in self.rejected:
            return True
        return any(setting == name or setting.startswith(f"{name}.") for name in self.rejected)

    def complain(self, setting: str, message: str) -> None:
        self.validator.complain((*self.location, *setting.split(".")), message)

    def writes(self, path: tuple[str, ...]) -> bool:
        return self.written_depth(path) == len(path)

    def written_depth(self, path: tuple[str, ...]) -> int:
        """How many of the path's leading names are written in this layer."""
        value: object = self.settings
        for depth, name in enumerate(path):
            if isinstance(value, ByName) and name in value:
                value = value[name]
            elif isinstance(value, Section) and name in value.model_fields_set:
                value = getattr(value, name)
            else:
                return depth
        return len(path)


def layer_to_blame(layers: list[Layer], setting: str) -> Layer | None:
    """Where to report a broken rule: the nearest layer that has the most of the setting's path.

    It is None if the setting was rejected, because that error has been reported already.
    """
    if any(layer.rejects(setting) for layer in layers):
        return None
    path = tuple(setting.split("."))
    # What is missing has to be written in a file, so a source is blamed only for what it gave.
    candidates = [layer for layer in layers if not layer.is_from_source or layer.writes(path)]
    return max(reversed(candidates), key=lambda layer: layer.written_depth(path))


def overlay(base: _Model, over: BaseModel) -> _Model:
    """Return `base`, with what is written in `over` laid on top.

    A section or a `ByName` merges key by key. Anything else, even a list, is replaced whole.
    """
    written = {name: getattr(over, name) for name in over.model_fields_set}
    if not written:
        return base
    merged = {name: _laid_over(getattr(base, name), value) for name, value in written.items()}
    return base.model_copy(update=merged)


def _laid_over(base: Any, over: Any) -> Any:
    if isinstance(over, Section) and base is not None:
        return overlay(base, over)
    if isinstance(over, RevocableByName):
        merged = sorted((base | over).items())
        return RevocableByName({name: value for name, value in merged if value is not None})
    if isinstance(over, ByName):
        return ByName(base | {name: _laid_over(base.get(name), over[name]) for name in over})
    return over


def stacked(earlier: Any, later: Any) -> Any:
    """Merge two files' versions of a section of the whole fleet, even Helm's values, by key."""
    if isinstance(earlier, Section) and isinstance(later, Section):
        written = later.model_fields_set
        merged = {name: stacked(getattr(earlier, name), getattr(later, name)) for name in written}
        return earlier.model_copy(update=merged)
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {name: stacked(earlier.get(name), later[name]) for name in later}
    return later
