"""What the peer_memory role can be asked to do."""

from dataclasses import dataclass

from provisioner.model.fix import Fix
from provisioner.remote.boot_unit import PEER_MEMORY


@dataclass(frozen=True)
class RebuildPeerMemory(Fix):
    role = "peer_memory"
    step = "rebuild_peer_memory"
    version: str
    kernel: str

    def summary(self) -> str:
        return f"build the driver's modules again for kernel {self.kernel}"


@dataclass(frozen=True)
class LoadPeerMemory(Fix):
    role = "peer_memory"
    step = "load_peer_memory"
    now: bool

    def summary(self) -> str:
        return f"load nvidia-peermem {'now and ' if self.now else ''}at every boot"

    def diff(self) -> list[str]:
        return [f"+ {PEER_MEMORY.unit}"]


@dataclass(frozen=True)
class RemovePeerMemory(Fix):
    role = "peer_memory"
    step = "remove_peer_memory"

    def summary(self) -> str:
        return "stop loading nvidia-peermem at boot"

    def diff(self) -> list[str]:
        return [f"- {PEER_MEMORY.unit}"]
