"""A fault of one GPU or switch, wherever it was seen."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from provisioner.components.health.history import FaultKey, shown_time
from provisioner.model.finding import Impact


class Remedy(Enum):
    """The least that can mend a fault. Each value is how the manual says so."""

    RESET = "reset"
    REBOOT = "reboot"
    SERVICE = "service"  # the hardware must be replaced
    BY_HAND = "by hand"  # its cause lies outside the GPU, such as in cooling or cabling


@dataclass(frozen=True)
class Fault:
    id: str  # of its finding
    key: FaultKey
    meaning: str
    remedy: Remedy
    impact: Impact
    seen: str  # the line of the log, or the value of nvidia-smi
    when: datetime
    advice: str = ""  # what to do, where the remedy is by hand
    is_logged: bool = False  # a reboot takes it out of sight, mended or not
    is_of_switch: bool = False

    @property
    def evidence(self) -> str:
        serial = f", serial {self.key.serial}" if self.key.serial else ""
        verb = "logged" if self.is_logged else "read"
        return f"{self.key.gpu}{serial}, {verb} {shown_time(self.when)}: {self.seen}"
