"""The base of every mapping of settings."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Layers merge a section key by key, so each of its settings needs a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class NotIntent:
    """Marks a setting, in `Annotated`, whose change does not keep `remediate` from a node.

    Such a setting says how the node is reached, or what to expect of it, and not what it is to be.
    """


def setting_names(section: type[Section], prefix: str = "") -> Iterator[str]:
    """The full name of each setting, such as `driver.version`."""
    for name, setting in section.model_fields.items():
        if isinstance(setting.default, Section):
            yield from setting_names(type(setting.default), f"{prefix}{name}.")
        else:
            yield prefix + (setting.alias or name)


def outside_intent(section: type[Section]) -> dict[str, Any]:
    """The settings that are marked `NotIntent`, as `model_dump` takes them for `exclude`."""
    excluded: dict[str, Any] = {}
    for name, setting in section.model_fields.items():
        if NotIntent in setting.metadata:
            excluded[name] = True
        elif isinstance(setting.default, Section):
            excluded[name] = outside_intent(type(setting.default))
    return excluded
