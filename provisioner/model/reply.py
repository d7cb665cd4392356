"""The probe's raw reply, which every component parses its facts from."""

import tomllib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

Raw = Mapping[str, Any]


class FactsError(Exception):
    """The node cannot be assessed from this reply."""


# Across a fleet, most of these texts are the same.
@lru_cache(256)
def parse_toml(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None
