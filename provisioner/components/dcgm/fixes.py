"""What the dcgm role can be asked to do."""

from dataclasses import dataclass
from typing import Self

from provisioner.model.fix import Fix


@dataclass(frozen=True)
class RunDcgm(Fix):
    role = "dcgm"
    step = "run_dcgm"
    enable: tuple[str, ...] = ()  # each is a list of units
    start: tuple[str, ...] = ()
    restart: tuple[str, ...] = ()

    def merged(self, other: Self) -> Self:
        return type(self)(
            self.enable + other.enable, self.start + other.start, self.restart + other.restart
        )

    def summary(self) -> str:
        verbs = {"enable": self.enable, "start": self.start, "restart": self.restart}
        return "; ".join(f"{verb} {', '.join(units)}" for verb, units in verbs.items() if units)


@dataclass(frozen=True)
class UndoDcgm(Fix):
    role = "dcgm"
    step = "undo_dcgm"
    stop: tuple[str, ...] = ()  # units
    disable: tuple[str, ...] = ()  # units, which are then no longer ours
    disown: tuple[str, ...] = ()  # packages, which stay as they are

    def summary(self) -> str:
        parts = {"stop": self.stop, "disable": self.disable, "no longer look after": self.disown}
        return "; ".join(f"{verb} {', '.join(names)}" for verb, names in parts.items() if names)
