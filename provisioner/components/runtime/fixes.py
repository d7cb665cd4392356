"""What the runtime role can be asked to do."""

from dataclasses import dataclass
from typing import Any

from provisioner.model.fix import Fix, Setting, settings_diff


@dataclass(frozen=True)
class Daemon:
    """The runtime to restart, and what it must report afterwards."""

    kind: str
    unit: str
    binary: str
    config: str
    address: str
    default: str
    options: dict[str, Any]
    is_current: bool = False  # it already runs with all that the file is to say


@dataclass(frozen=True)
class ConfigureRuntime(Fix):
    role = "runtime"
    step = "configure_runtime"
    path: str
    settings: tuple[Setting, ...]
    daemon: Daemon

    def summary(self) -> str:
        if self.daemon.is_current:
            return "put the nvidia runtime back into the configuration"
        verb = "configure the nvidia runtime, and restart" if self.settings else "restart"
        return f"{verb} {self.daemon.unit.removesuffix('.service')}"

    def diff(self) -> list[str]:
        return settings_diff(self.path, self.settings)
