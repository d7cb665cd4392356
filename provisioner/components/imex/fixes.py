"""What the imex role can be asked to do."""

from dataclasses import dataclass
from typing import Literal

from provisioner.model.fix import Fix, file_diff


@dataclass(frozen=True)
class RunImex(Fix):
    role = "imex"
    step = "run_imex"
    nodes: tuple[str, ...]
    settings: dict[str, str]
    # It cannot start before its driver is loaded, and may have to be left running.
    daemon: Literal["leave", "start", "restart"]
    unmask: bool = False

    @property
    def can_disturb_jobs(self) -> bool:
        return self.unmask

    def summary(self) -> str:
        if self.daemon == "leave":
            return "set up IMEX for the next boot"
        return f"configure and {self.daemon} IMEX"

    def diff(self) -> list[str]:
        lines = file_diff("nodes_config.cfg", list(self.nodes))
        if self.settings:
            lines += file_diff("config.cfg", [f"{k}={v}" for k, v in self.settings.items()])
        return lines


@dataclass(frozen=True)
class MaskImex(Fix):
    role = "imex"
    step = "mask_imex"

    def summary(self) -> str:
        return "mask the host's IMEX service"


@dataclass(frozen=True)
class UndoImex(Fix):
    role = "imex"
    step = "undo_imex"
    retire: bool  # the service is stopped and disabled, and its files are put back
    disown: tuple[str, ...]

    def summary(self) -> str:
        return "stop IMEX, and undo its setup" if self.retire else "hand back IMEX's service"
