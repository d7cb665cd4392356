"""What the boot role can be asked to do."""

from dataclasses import dataclass, replace
from typing import Any, Self

from provisioner.model.fault_key import FaultKey
from provisioner.model.fix import Fix


@dataclass(frozen=True)
class RebuildInitramfs(Fix):
    role = "boot"
    step = "rebuild_initramfs"
    release: str
    blacklist: bool  # the rival drivers, first
    is_missing: bool

    def merged(self, other: Self) -> Self:
        blacklist = self.blacklist or other.blacklist
        return type(self)(self.release, blacklist, self.is_missing or other.is_missing)

    def summary(self) -> str:
        if self.blacklist:
            return "blacklist nouveau and nova_core, and rebuild the initramfs"
        return "rebuild the initramfs"


@dataclass(frozen=True)
class Reboot(Fix):
    role = "boot"
    step = "reboot"
    runs_last = True
    boot_id: str  # of the boot to end
    timeout: int
    enrolls: str = ""  # a certificate, which is staged first and confirmed at the console
    # For the journal: the faults of GPUs that it is to mend, and those for service that it hides.
    repairs: tuple[FaultKey, ...] = ()
    referrals: tuple[dict[str, Any], ...] = ()

    def merged(self, other: Self) -> Self:
        repairs = tuple(dict.fromkeys((*self.repairs, *other.repairs)))
        return replace(self if self.enrolls else other, repairs=repairs)

    def summary(self) -> str:
        if self.enrolls:
            return "reboot, and enroll the key at the console"
        return "reboot"
