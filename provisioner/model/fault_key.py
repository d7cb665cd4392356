"""What makes a fault of a GPU the same one when it comes back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FaultKey:
    gpu: str  # its bus address, or that of an NVSwitch
    serial: str | None
    signal: str  # such as `ecc` or `Xid 48`

    def is_of(self, gpu: str, serial: str | None) -> bool:
        """Another serial at the same address is a replacement. A sick GPU may not tell its own."""
        return self.gpu == gpu and (not self.serial or not serial or self.serial == serial)

    def is_same(self, other: "FaultKey") -> bool:
        return self.signal == other.signal and self.is_of(other.gpu, other.serial)
