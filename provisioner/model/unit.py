"""A systemd unit, as the probe reports it."""

from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class Unit:
    active: bool
    state: str  # enabled, disabled, static, masked
    stale: bool  # its files changed since systemd read them
    command: str = ""
    failed: bool = False
    log: tuple[str, ...] = ()  # the last lines of its journal, if it has failed


def parse_unit(raw: Raw) -> Unit:
    return Unit(
        active=raw["ActiveState"] == "active",
        state="masked" if raw["LoadState"] == "masked" else raw.get("UnitFileState", ""),
        stale=raw.get("NeedDaemonReload") == "yes",
        command="".join(raw.get("commands", [])[-1:]),
        failed="log" in raw,
        log=tuple(raw.get("log", "").splitlines()),
    )
