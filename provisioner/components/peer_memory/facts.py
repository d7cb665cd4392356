"""nvidia-peermem in memory, at boot, and on disk for the running and the next kernel."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class KernelSupport:
    has_module: bool
    is_stub: bool  # the module was built without the interface, and always fails to load
    has_interface: bool  # one of the kernel's RDMA modules, OFED's or its own, takes such clients
    can_build: bool  # a build would find the interface now


@dataclass(frozen=True)
class PeerMemoryFacts:
    is_loaded: bool
    loader: str | None  # the file that asks for it at boot
    has_unit: bool  # ours
    log: tuple[str, ...]  # the kernel's lines about it, while it is not loaded
    kernels: Mapping[str, KernelSupport] | None  # only if the inventory wants it

    @property
    def was_built_for_other_rdma(self) -> bool:
        return any("disagrees about version of symbol ib_" in line for line in self.log)


def _support(raw: Raw) -> KernelSupport:
    has_module = raw["depends"] is not None
    # All of a stub's code is left out, so it does not even depend on the driver.
    is_stub = has_module and "nvidia" not in raw["depends"]
    return KernelSupport(has_module, is_stub, raw["has_interface"], raw["can_build"])


def parse_peer_memory(reply: Raw) -> PeerMemoryFacts | None:
    if "peer_memory" not in reply:
        return None
    raw = reply["peer_memory"]
    kernels = raw["kernels"] and {name: _support(each) for name, each in raw["kernels"].items()}
    return PeerMemoryFacts(
        raw["loaded"], raw["loader"], raw["has_unit"], tuple(raw["log"]), kernels
    )
