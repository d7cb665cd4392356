"""Values as a YAML file has them, before any setting gives them a type."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

MAX_VALUES = 100_000
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Without a leading or a trailing zero, which would be lost in a number.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]*[1-9])?")


@dataclass(frozen=True)
class Vaulted:
    """A value under Ansible's `!vault` tag."""

    text: str


class Unquoted(str):
    """A scalar that was typed without quotes, and so may stand for a number or a boolean."""


def with_helm_types(root: Any, substitute: Callable[[Any], Any] = lambda value: value) -> Any:
    """Free-form values as Helm would read them, but `550.120` stays the text that it is.

    `substitute` sees each value first. What it returns in place of one is not converted further.
    """
    count = 0

    def convert(value: Any) -> Any:
        nonlocal count
        count += 1
        if count > MAX_VALUES:
            raise ValueError(f"has more than {MAX_VALUES} values")
        substituted = substitute(value)
        if substituted is not value:
            return substituted
        if isinstance(value, Vaulted):
            raise ValueError("cannot hold a !vault value, since it is rendered to a file")
        if isinstance(value, dict):
            return {str(key): convert(item) for key, item in value.items()}
        if isinstance(value, list):
            return [convert(item) for item in value]
        if isinstance(value, Unquoted):
            return _typed_scalar(str(value))
        return str(value) if isinstance(value, str) else value

    return convert(root)


def _typed_scalar(text: str) -> bool | int | float | str:
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if not _NUMBER.fullmatch(text):
        return text
    return float(text) if "." in text else int(text)
