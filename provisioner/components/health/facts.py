"""The GPUs' own reports, the faults in the kernel's log, and what was tried about them."""

from dataclasses import dataclass
from datetime import UTC, datetime

from provisioner.components.health.gpu_report import GpuReport
from provisioner.components.health.history import History, parse_history, parse_time
from provisioner.model.reply import FactsError, Raw
from provisioner.remote import journal


@dataclass(frozen=True)
class LogEvent:
    """The last of a device's lines with one Xid or SXid."""

    is_switch: bool
    address: str
    code: int
    count: int  # in this boot
    stamp: float  # in seconds since the boot
    line: str
    when: datetime
    was_reset: bool  # its device has been, since the line was logged


@dataclass(frozen=True)
class HealthFacts:
    now: datetime  # by the node's clock
    gpus: tuple[GpuReport, ...]
    smi_error: str  # why nvidia-smi described no GPU
    corrupt_inforom: tuple[str, ...]  # bus addresses
    events: tuple[LogEvent, ...]  # but for those that a person has acknowledged
    log_error: str  # why the kernel's log could not be read at all
    log_gap: str  # why its start could not
    history: History

    def gpu(self, address: str) -> GpuReport | None:
        return next((gpu for gpu in self.gpus if gpu.address == address), None)

    def serial_of(self, address: str) -> str | None:
        gpu = self.gpu(address)
        return gpu.serial if gpu else None


def parse_health(reply: Raw) -> HealthFacts | None:
    """None if health is turned off, and in facts that the first release saved."""
    raw = reply.get("health")
    if not raw:
        return None
    smi, log = raw["smi"], raw["log"]
    now = parse_time(reply["state"]["now"])
    try:
        history = parse_history(raw["record"] or {}, reply["host"]["boot_id"])
    except (LookupError, TypeError, ValueError, AttributeError):
        where = f"the key `health` of {journal.FOLDER}/journal.json"
        raise FactsError(f"{where} is damaged: restore it, or remove that key") from None
    return HealthFacts(
        now=now,
        gpus=tuple(_report(address, smi) for address in sorted(smi.get("gpus", ()))),
        smi_error=smi.get("error", ""),
        corrupt_inforom=tuple(reply["smi"].get("corrupt_inforom", ())),
        events=tuple(
            LogEvent(
                **event,
                when=_time_of(event["stamp"], log["booted"], now),
                was_reset=history.was_reset_since(event["address"], event["stamp"]),
            )
            for event in log["events"]
            if not history.was_acknowledged(event["stamp"])
        ),
        log_error=log["error"],
        log_gap=log["gap"],
        history=history,
    )


def _report(address: str, smi: Raw) -> GpuReport:
    values = smi["gpus"][address]
    links = smi["nvlinks"].get(values.get("uuid"), {})
    return GpuReport(address, values, links.get("active"), links.get("listed"))


def _time_of(stamp: float, booted: int | None, now: datetime) -> datetime:
    """The log's clock drifts, so it can run ahead of the node's."""
    if booted is None or not stamp:
        return now
    return min(datetime.fromtimestamp(booted + stamp, UTC), now)
