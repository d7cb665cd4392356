"""What the node's journal says was done about its GPUs' faults. actions/record.py writes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from provisioner.components.health.actions.record import EVERY_DEVICE


@dataclass(frozen=True)
class FaultKey:
    """What makes a fault the same one when it comes back."""

    gpu: str  # its bus address
    serial: str | None
    signal: str

    def is_of(self, gpu: str, serial: str | None) -> bool:
        """Another serial at the same address is a replacement. A sick GPU may not tell its own."""
        return self.gpu == gpu and (not self.serial or not serial or self.serial == serial)

    def is_same(self, other: "FaultKey") -> bool:
        return self.signal == other.signal and self.is_of(other.gpu, other.serial)


@dataclass(frozen=True)
class Repair:
    action: str  # reset or reboot
    when: datetime
    faults: tuple[FaultKey, ...]
    error: str  # why the driver refused it, if it did


@dataclass(frozen=True)
class Referral:
    """A fault that was handed to a person. It stands even if the fault no longer shows."""

    key: FaultKey
    finding: str  # the id of the fault's own
    gpus: tuple[str, ...]  # those that it concerns
    is_down: bool
    text: str  # the fault and why no repair is left, with its evidence on further lines


@dataclass(frozen=True)
class History:
    repairs: tuple[Repair, ...] = ()
    cleared_until: Mapping[str, float] = field(default_factory=dict)  # stamps in this boot's log
    referrals: tuple[Referral, ...] = ()
    acknowledged: tuple[FaultKey, ...] = ()  # faults for service that a person knows of
    stopped_units: tuple[str, ...] = ()  # by a reset that was cut off

    def has_cleared(self, address: str, stamp: float) -> bool:
        limits = (self.cleared_until.get(device) for device in (address, EVERY_DEVICE))
        return any(limit is not None and stamp <= limit for limit in limits)


def parse_history(record: Mapping[str, Any], boot_id: str) -> History:
    def of_this_boot(name: str) -> Mapping[str, Any]:
        part: Mapping[str, Any] = record.get(name) or {}
        return part if part.get("boot_id") == boot_id else {}

    return History(
        repairs=tuple(
            Repair(
                each["action"],
                parse_time(each["when"]),
                tuple(map(_key, each["faults"])),
                each.get("error", ""),
            )
            for each in record.get("repairs", ())
            # A reboot is noted beforehand, and may never have been made.
            if each["action"] != "reboot" or each["boot_id"] != boot_id
        ),
        cleared_until=of_this_boot("cleared").get("until", {}),
        referrals=tuple(
            Referral(
                _key(each), each["finding"], tuple(each["gpus"]), each["is_down"], each["text"]
            )
            for each in record.get("referrals", ())
        ),
        acknowledged=tuple(map(_key, record.get("acknowledged", ()))),
        stopped_units=tuple(of_this_boot("stopped_units").get("units", ())),
    )


def parse_time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def shown_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def _key(stored: Mapping[str, Any]) -> FaultKey:
    return FaultKey(stored["gpu"], stored["serial"], stored["signal"])
