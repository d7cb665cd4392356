"""IMEX's service on a node, and what of IMEX is ours."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from provisioner.components.imex.probe import is_starting
from provisioner.components.imex.settings import peer_address
from provisioner.components.imex.table import Peer, parse_table
from provisioner.model.reply import Raw
from provisioner.model.unit import Unit, parse_unit


@dataclass(frozen=True)
class Service:
    unit: Unit | None
    is_starting: bool
    is_masked: bool  # on the disk, whatever systemd has loaded
    is_masked_until_boot: bool  # by `systemctl mask --runtime`, which we never use
    has_own_unit_file: bool  # the site's, in the place of a mask
    config: str  # the path of config.cfg
    settings: Mapping[str, str] | None  # None if that file is missing
    list_path: str
    nodes: tuple[str, ...]  # as that file has them
    is_list_newer: bool  # than the daemon
    has_socket: bool
    was_asked: bool
    table: tuple[Peer, ...]  # empty if the daemon gave none
    error: str  # why it gave none
    has_channel: bool
    has_slurm_plugin: bool
    own_addresses: tuple[str, ...]  # those of `nodes` that the node has. Read only for discovery

    @property
    def is_running(self) -> bool:
        return bool(self.unit and self.unit.active) or self.is_starting


@dataclass(frozen=True)
class ImexFacts:
    our_packages: frozenset[str]
    has_record: bool  # this tool has changed something of the service
    is_our_mask: bool
    is_our_service: bool  # it served no domain before we set it up
    service: Service | None  # read only if IMEX is wanted, or some of it is ours


def parse_imex(reply: Raw) -> ImexFacts | None:
    if "imex" not in reply:
        return None
    raw, record = reply["imex"], reply["imex"]["record"]
    return ImexFacts(
        our_packages=frozenset(raw["our_packages"]),
        has_record=bool(record),
        is_our_mask=record.get("masked", False),
        is_our_service=record.get("was_in_use") is False,
        service=_service(raw["service"]) if raw["service"] else None,
    )


def _service(raw: Raw) -> Service:
    table = raw["table"] or {"out": "", "error": ""}
    return Service(
        unit=parse_unit(raw["unit"]) if raw["unit"] else None,
        is_starting=is_starting(raw["unit"] or {}),
        is_masked=raw["is_masked"],
        is_masked_until_boot=(raw["unit"] or {}).get("UnitFileState") == "masked-runtime",
        has_own_unit_file=raw.get("has_own_unit_file", False),
        config=raw["config"],
        settings=raw["settings"],
        list_path=raw["list_path"],
        nodes=tuple(map(_as_usually_spelt, raw["nodes"])),
        is_list_newer=raw["is_list_newer"],
        has_socket=raw["has_socket"],
        was_asked=raw["table"] is not None,
        table=parse_table(table["out"]),
        error=table["error"] or "its output is not understood",
        has_channel=raw["has_channel"],
        has_slurm_plugin=raw["has_slurm_plugin"],
        own_addresses=tuple(map(_as_usually_spelt, raw.get("own_addresses", ()))),
    )


def _as_usually_spelt(address: str) -> str:
    with suppress(ValueError):
        return peer_address(address)
    return address
