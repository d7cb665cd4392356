"""The GPUs' MIG layouts."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.model.reply import Raw

# How many MIG devices of each profile a GPU has. It is None for a GPU that is not in MIG mode.
Layout = Mapping[str, int] | None


@dataclass(frozen=True)
class MigGpu:
    has_mig: bool
    layout: Layout
    is_pending_on: bool  # the MIG mode after a reset
    memory: int | None  # in MiB


@dataclass(frozen=True)
class OurLayout:
    layout: Layout
    before: Layout  # what the GPU had when we first took it on
    is_made_at_boot: bool


@dataclass(frozen=True)
class MigFacts:
    ours: Mapping[str, OurLayout]  # by bus address
    boot_fault: str  # why the next boot would not make those again
    has_manager: bool  # mig-parted's service is enabled
    gpus: Mapping[str, MigGpu] | None = None  # by bus address. None if they were not read
    error: str = ""  # what nvidia-smi said in place of a GPU
    stale_specs: tuple[str, ...] = ()  # the CDI specs that have other MIG devices
    has_other_maker: bool = False  # someone else's unit or script makes instances at boot
    stopped_units: tuple[str, ...] = ()  # by a change of layout that was cut off

    @property
    def made_again(self) -> set[str]:
        """The GPUs whose present instances our script would bring back after a reset."""
        if self.boot_fault:
            return set()
        return {
            address
            for address, gpu in (self.gpus or {}).items()
            if (ours := self.ours.get(address))
            if ours.is_made_at_boot and ours.layout == gpu.layout
        }


def parse_mig(reply: Raw) -> MigFacts | None:
    raw = reply.get("mig")
    if not raw:
        return None
    ours = {
        gpu: OurLayout(entry["layout"], entry["before"], bool(entry["instances"]))
        for gpu, entry in raw["record"].items()
    }
    reading, stopped = raw["reading"], tuple(raw.get("stopped_units", ()))
    if not reading:
        return MigFacts(ours, raw["boot_fault"], raw["has_manager"], stopped_units=stopped)
    return MigFacts(
        ours,
        raw["boot_fault"],
        raw["has_manager"],
        {address: MigGpu(**state) for address, state in reading["gpus"].items()},
        reading["error"],
        tuple(reading["stale_specs"]),
        raw.get("has_other_maker", False),
        stopped,
    )
