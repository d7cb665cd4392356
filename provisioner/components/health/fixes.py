"""What the health role can be asked to do."""

from dataclasses import dataclass
from typing import Self

from provisioner.model.fault_key import FaultKey
from provisioner.model.fix import Fix


@dataclass(frozen=True)
class ResetGpus(Fix):
    role = "health"
    step = "reset_gpus"
    needs_idle_gpus = True
    gpus: tuple[str, ...] = ()  # with none, it only starts what an earlier reset left stopped
    whole_node: bool = False  # every GPU and switch is reset, and not only these
    faults: tuple[FaultKey, ...] = ()  # for the journal
    last_reset: str = ""  # when that was, as the plan saw it. A later one has done this work

    def merged(self, other: Self) -> Self:
        return type(self)(
            tuple(sorted({*self.gpus, *other.gpus})),
            self.whole_node or other.whole_node,
            tuple(dict.fromkeys((*self.faults, *other.faults))),
            self.last_reset or other.last_reset,
        )

    def summary(self) -> str:
        if not self.gpus:
            return "start the daemons that a reset left stopped"
        if self.whole_node:
            return "reset every GPU, with NVIDIA's daemons stopped"
        return f"reset GPU {', '.join(self.gpus)}, with NVIDIA's daemons stopped"
