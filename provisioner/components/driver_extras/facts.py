"""Which of the extras work, and which packages we added for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class ExtrasFacts:
    versions: Mapping[str, str | None]  # of each library that the probe was asked about
    added: Mapping[str, Sequence[str]]  # for each extra, the purposes of the packages that are ours
    outdated_specs: tuple[str, ...]  # CDI specs that were written with other extras installed


def parse_driver_extras(reply: Raw) -> ExtrasFacts | None:
    if "driver_extras" not in reply:
        return None
    raw = reply["driver_extras"]
    return ExtrasFacts(raw["versions"], raw["added"], tuple(raw["outdated_specs"]))
