"""A fault of one GPU or switch, wherever it was seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from provisioner.components.health.history import shown_time
from provisioner.model.fault_key import FaultKey
from provisioner.model.finding import Impact
from provisioner.remote.evidence import MAX_LINES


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
    meaning: str  # it goes on from "the GPU has"
    remedy: Remedy
    impact: Impact
    seen: str  # the line of the log, or the value of nvidia-smi
    when: datetime
    advice: str = ""  # what to do, where the remedy is by hand
    is_logged: bool = False  # by the kernel, and not read from the GPU
    is_of_switch: bool = False

    @property
    def evidence(self) -> str:
        verb = "logged" if self.is_logged else "read"
        return evidence_line(self.key.gpu, self.key.serial, verb, self.when, self.seen)


def subject_with_verb(addresses: Sequence[str], are_switches: bool = False) -> str:
    """Such as `GPU 0000:17:00.0 has`."""
    if len(addresses) == 1:
        return f"{'NVSwitch' if are_switches else 'GPU'} {addresses[0]} has"
    return f"{'NVSwitches' if are_switches else 'GPUs'} {', '.join(addresses)} have"


def evidence_line(address: str, serial: str | None, verb: str, when: datetime, seen: str) -> str:
    device = f"{address}, serial {serial}" if serial else address
    return f"{device}, {verb} {shown_time(when)}: {seen}"


def few_lines(lines_by_device: Iterable[tuple[str, str]]) -> list[str]:
    """Each device's first line, and as many further ones as a quote has room for."""
    first: dict[str, str] = {}
    further = []
    for device, line in lines_by_device:
        if device in first:
            further.append(line)
        else:
            first[device] = line
    room = max(0, MAX_LINES - len(first))
    return sorted([*first.values(), *further[:room]])
