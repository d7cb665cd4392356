"""The base of every mapping of settings."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Layers merge a section key by key, so each of its settings needs a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class ByName(dict[str, Any]):
    """A mapping whose keys the user chooses. Layers merge it key by key, like a section."""


class RevocableByName(ByName):
    """A `ByName` in which a layer's null takes a key back. Merged, it is sorted and has no null."""


class NotIntent:
    """Marks a setting or a section that `Node.intent` leaves out, so it may change freely.

    Such a setting says how the node is reached, or what to expect of it, and not what it is to be.
    The mark goes on the whole type: `Annotated[str | None, NotIntent]`.
    """


def setting_names(section: type[Section], prefix: str = "") -> Iterator[str]:
    """The full name of each setting, such as `driver.version`."""
    for name, setting in section.model_fields.items():
        if isinstance(setting.default, Section):
            yield from setting_names(type(setting.default), f"{prefix}{name}.")
        else:
            yield prefix + (setting.alias or name)


def stated_intent(section: Section) -> dict[str, Any]:
    """The settings that differ from their defaults and are not marked `NotIntent`, as JSON values.

    A section that has no such setting is left out too.
    """
    stated: dict[str, Any] = {}
    for name, default in _intent_defaults(type(section)).items():
        value = getattr(section, name)
        if value is default:
            continue
        if not isinstance(value, Section):
            stated |= section.model_dump(mode="json", include={name}, exclude_defaults=True)
            continue
        inner = stated_intent(value)
        # Where the default is to have no such section, even an empty one says something.
        if inner or default is None:
            stated[name] = inner
    return stated


@cache
def _intent_defaults(section: type[Section]) -> dict[str, Any]:
    return {
        name: setting.default
        for name, setting in section.model_fields.items()
        if NotIntent not in setting.metadata
    }
