"""CDI specs, and DCGM's units."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class PassthroughFacts:
    specs: Mapping[str, list[str]]
    dcgm: list[str] | None  # None if not asked for


def parse_passthrough(reply: Raw) -> PassthroughFacts:
    return PassthroughFacts(**reply["passthrough"])
