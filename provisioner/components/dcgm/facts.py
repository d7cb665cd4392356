"""DCGM's two services, and what of DCGM is ours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from provisioner.components.dcgm.probe import unit_of
from provisioner.model.reply import Raw
from provisioner.model.unit import Unit, parse_unit
from provisioner.remote.pci import as_in_sysfs

ServiceName = Literal["engine", "exporter"]


@dataclass(frozen=True)
class Service:
    name: ServiceName
    unit: str | None  # its name
    error: str  # why it does not answer
    is_asked: bool = True


@dataclass(frozen=True)
class DcgmFacts:
    our_packages: frozenset[str]
    our_units: Mapping[str, bool]  # those that we enabled, and whether each was running before
    at_boot: frozenset[str]
    units: Mapping[str, Unit]  # read only if DCGM is wanted, or some of it is ours
    engine: Service | None  # each is None unless it is wanted
    exporter: Service | None
    gpus: frozenset[str]  # the bus addresses of those that the engine lists


def parse_dcgm(reply: Raw) -> DcgmFacts | None:
    if "dcgm" not in reply:
        return None
    raw = reply["dcgm"]

    def service(name: ServiceName) -> Service | None:
        if raw[name] is None:
            return None
        unit = unit_of(name, raw["units"])
        return Service(name, unit, raw[name]["error"], raw[name].get("is_asked", True))

    return DcgmFacts(
        our_packages=frozenset(raw["our_packages"]),
        our_units={name: noted["was_running"] for name, noted in raw["our_units"].items()},
        at_boot=frozenset(raw["at_boot"]),
        units={name: parse_unit(unit) for name, unit in raw["units"].items()},
        engine=service("engine"),
        exporter=service("exporter"),
        gpus=frozenset(map(as_in_sysfs, raw["engine"]["gpus"] if raw["engine"] else ())),
    )
