"""What the node's journal says was done about its GPUs' faults. actions/record.py writes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from provisioner.components.health.actions.record import BY_A_PERSON, EVERY_DEVICE, last_reset
from provisioner.model.fault_key import FaultKey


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
    last_reset: str = ""  # its time, as the journal has it
    cleared_until: Mapping[str, float] = field(default_factory=dict)  # stamps in this boot's log
    referrals: tuple[Referral, ...] = ()
    acknowledged: tuple[FaultKey, ...] = ()  # faults for service that a person knows of
    last_acknowledgement: str | None = None  # the token of its run
    stopped_units: tuple[str, ...] = ()  # by a reset that was cut off

    def was_reset_since(self, address: str, stamp: float) -> bool:
        return self._is_cleared(address, stamp) or self._is_cleared(EVERY_DEVICE, stamp)

    def was_acknowledged(self, stamp: float) -> bool:
        return self._is_cleared(BY_A_PERSON, stamp)

    def _is_cleared(self, key: str, stamp: float) -> bool:
        return key in self.cleared_until and stamp <= self.cleared_until[key]


def parse_history(record: Mapping[str, Any], boot_id: str) -> History:
    def of_this_boot(name: str) -> Mapping[str, Any]:
        part: Mapping[str, Any] = record.get(name) or {}
        return part if part.get("boot_id") == boot_id else {}

    acknowledgement = record.get("acknowledged", {})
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
        last_reset=last_reset(record),
        cleared_until=of_this_boot("cleared").get("until", {}),
        referrals=tuple(
            Referral(
                _key(each), each["finding"], tuple(each["gpus"]), each["is_down"], each["text"]
            )
            for each in record.get("referrals", ())
            # A run that had looked before the last `acknowledge` may have written it since.
            if each["after"] == acknowledgement.get("run")
        ),
        acknowledged=tuple(map(_key, acknowledgement.get("faults", ()))),
        last_acknowledgement=acknowledgement.get("run"),
        stopped_units=tuple(of_this_boot("stopped_units").get("units", ())),
    )


def parse_time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def shown_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def _key(stored: Mapping[str, Any]) -> FaultKey:
    return FaultKey(stored["gpu"], stored["serial"], stored["signal"])
