"""Values as a YAML file has them, before any setting gives them a type."""

import re
from dataclasses import dataclass
from typing import Any

MAX_VALUES = 100_000
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Vaulted:
    """A value under Ansible's `!vault` tag."""

    text: str


class Plain(str):
    """A scalar that was typed without quotes."""


def typed(root: Any) -> Any:
    """Free-form values as Helm would read them, but `550.120` stays the text that it is."""
    budget = iter(range(MAX_VALUES))

    def convert(value: Any) -> Any:
        if next(budget, None) is None:
            raise ValueError(f"has more than {MAX_VALUES} values")
        if isinstance(value, dict):
            return {str(key): convert(item) for key, item in value.items()}
        if isinstance(value, Vaulted):
            raise ValueError("cannot hold a !vault value, since it is rendered to a file")
        if isinstance(value, list):
            return [convert(item) for item in value]
        if isinstance(value, Plain) and value.lower() in _BOOLEANS:
            return _BOOLEANS[value.lower()]
        if isinstance(value, Plain) and re.fullmatch(
            r"-?(0|[1-9][0-9]{0,17})(\.[0-9]*[1-9])?", value
        ):
            return float(value) if "." in value else int(value)
        return str(value) if isinstance(value, str) else value

    return convert(root)
