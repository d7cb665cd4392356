"""What the pins role can be asked to do."""

from dataclasses import dataclass
from typing import Self

from provisioner.model.fix import Fix


@dataclass(frozen=True)
class SetHolds(Fix):
    role = "pins"
    step = "set_holds"
    hold: tuple[str, ...] = ()
    release: tuple[str, ...] = ()

    def merged(self, other: Self) -> Self:
        return type(self)(self.hold or other.hold, self.release or other.release)

    def summary(self) -> str:
        return "hold the GPU stack" if self.hold else "release our holds"

    def diff(self) -> list[str]:
        return [f"+ hold {name}" for name in self.hold] + [f"- hold {n}" for n in self.release]
