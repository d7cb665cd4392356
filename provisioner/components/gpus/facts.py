"""The GPUs, as the PCI bus and nvidia-smi report them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from provisioner.components.gpus.probe import CORRUPT_INFOROM, mig_devices, rows
from provisioner.model.reply import Raw
from provisioner.remote.pci import NVSWITCH_CLASS, as_in_sysfs
from provisioner.remote.shell import TIMED_OUT


@dataclass(frozen=True)
class PciGpu:
    address: str
    device: int
    on_bus: bool = True
    driver: str = ""  # the kernel driver that it is bound to


@dataclass(frozen=True)
class Gpu:
    """A GPU as nvidia-smi reports it. A value that it does not have is None."""

    index: int
    address: str | None
    name: str | None
    compute_capability: str | None
    persistence: bool | None
    mig: bool
    is_prohibited: bool = False  # by its compute mode


@dataclass(frozen=True)
class Smi:
    gpus: tuple[Gpu, ...] = ()
    error: str = ""
    failed: bool = False
    hung: bool = False
    cuda: str | None = None
    peer_to_peer: Mapping[tuple[int, int], str] | None = None
    # Their profiles by the GPU's index, if any GPU is in MIG mode.
    mig_instances: Mapping[int, tuple[str, ...]] | None = None
    mig_maker: str | None = None  # someone else's file that makes instances at boot
    kernel_log: tuple[str, ...] = ()  # read if a GPU does not answer


@dataclass(frozen=True)
class GpuFacts:
    pci: tuple[PciGpu, ...]
    smi: Smi
    users: Mapping[int, str]  # the names of the processes that have a GPU open, by their ids
    nvswitches: int
    nvlink5: bool
    rdma: bool

    @property
    def answering(self) -> tuple[Gpu, ...]:
        """Those that nvidia-smi lists without a fault."""
        return self.smi.gpus


def pci_devices(devices: Mapping[str, Mapping[str, str]]) -> tuple[tuple[PciGpu, ...], int]:
    """The GPUs, and the number of NVSwitches. NVIDIA's bridges and audio devices are neither."""
    nvidias = {address: d for address, d in devices.items() if d["vendor"] == "0x10de"}
    gpus = tuple(
        # Configuration space reads as all ones once a device has fallen off the bus.
        PciGpu(address, int(device["device"], 16), device["config"] != "ffff", device["driver"])
        for address, device in sorted(nvidias.items())
        if device["class"] in ("0x030000", "0x030200")
    )
    return gpus, sum(device["class"] == NVSWITCH_CLASS for device in nvidias.values())


def _gpu(row: Mapping[str, str]) -> Gpu:
    bus_id = row.get("pci.bus_id", "")
    return Gpu(
        index=int(row["index"]),
        address=as_in_sysfs(bus_id) if re.match("[0-9A-Fa-f]+:", bus_id) else None,
        name=row.get("name"),
        compute_capability=row.get("compute_cap"),
        persistence={"Enabled": True, "Disabled": False}.get(row.get("persistence_mode", "")),
        mig=row.get("mig.mode.current") == "Enabled",
        is_prohibited=row.get("compute_mode") == "Prohibited",
    )


# Nodes of one build give the same table.
@lru_cache(256)
def _table(text: str) -> tuple[tuple[Gpu, ...], tuple[str, ...]]:
    """The GPUs in the answer to a query, and its other lines."""
    table, others = rows(text)
    return tuple(map(_gpu, table)), tuple(others)


def smi(raw: Mapping[str, Any]) -> Smi:
    query = raw.get("query")
    if not query:
        return Smi()
    # With a GPU lost, the healthy rows are still printed, and the exit code may be 0.
    gpus, others = _table(query["out"] + "\n" + query["err"])
    return Smi(
        gpus=gpus,
        error="; ".join(others[:3]) or (f"exit code {query['rc']}" if query["rc"] else ""),
        failed=query["rc"] not in (0, CORRUPT_INFOROM),
        hung=query["rc"] == TIMED_OUT,
        cuda=cuda_version(raw.get("banner", "")),
        peer_to_peer=(peer_matrix(raw["p2p"]) or None) if "p2p" in raw else None,
        mig_instances=mig_instances(raw["instances"] or "") if "instances" in raw else None,
        mig_maker=raw.get("instances_maker"),
        kernel_log=tuple(raw.get("kernel_log", "").splitlines()),
    )


def _with_report(queried: Smi, report: Mapping[str, Any]) -> Smi:
    """`report` is what the health component has from `nvidia-smi -q -x`."""
    if report.get("hung") and not queried.hung:
        return Smi(error=report["error"], failed=True, hung=True)
    return replace(queried, cuda=queried.cuda or report.get("cuda"))


def mig_instances(listing: str) -> dict[int, tuple[str, ...]]:
    """The profiles that `nvidia-smi -L` shows below each GPU."""
    devices = mig_devices(listing).items()
    return {int(index): tuple(profile for profile, _ in listed) for index, listed in devices}


def cuda_version(banner: str) -> str | None:
    found = re.search(r"CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)", banner)
    return found[1] if found else None


def peer_matrix(text: str) -> dict[tuple[int, int], str]:
    """The cells of `nvidia-smi topo -p2p`, by the indexes of the two GPUs."""
    plain = re.sub(r"\x1b\[[0-9;]*m", "", text).split("Legend:")[0]
    lines = [words for words in map(str.split, plain.splitlines()) if words and "GPU" in words[0]]
    return {
        (int(words[0][3:]), int(column[3:])): cell
        for words in lines[1:]
        for column, cell in zip(lines[0], words[1:], strict=False)
        if re.fullmatch(r"GPU\d+ GPU\d+", f"{words[0]} {column}") and column != words[0]
    }


def parse_gpus(raw: Raw) -> GpuFacts:
    bus = raw["pci"]
    gpus, nvswitches = pci_devices(bus["devices"])
    switch_managers = bus["switch_managers"]
    has_infiniband = any(each["class"].startswith("0x0207") for each in bus["devices"].values())
    queried = dict(raw["smi"])
    mig_reading = raw.get("mig", {}).get("reading") or {}
    if "instances" in mig_reading:
        queried.setdefault("instances", mig_reading["instances"])
    return GpuFacts(
        pci=gpus,
        smi=_with_report(smi(queried), raw.get("health", {}).get("smi", {})),
        users={int(pid): name for pid, name in raw["smi"]["holders"].items()},
        nvswitches=nvswitches + switch_managers,
        nvlink5=bool(switch_managers),
        rdma=bus["rdma"] or has_infiniband,
    )
