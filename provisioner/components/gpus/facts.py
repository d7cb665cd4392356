"""Parsers for nvidia-smi, the driver's files and the PCI bus."""

import re
from collections.abc import Mapping
from typing import Any

from provisioner.facts.model import Gpu, Module, PciGpu, Smi
from provisioner.remote.probe.kernel import serial
from provisioner.remote.shell import TIMED_OUT

_ABSENT = re.compile(r"\[?(N/A|Not Supported)\]?")
_VERSION = r"\d{3}(?:\.\d+)+"


def pci_devices(devices: Mapping[str, Mapping[str, str]]) -> tuple[tuple[PciGpu, ...], int]:
    """The GPUs, and the number of NVSwitches. NVIDIA's bridges and audio devices are neither."""
    ours = {address: d for address, d in devices.items() if d["vendor"] == "0x10de"}
    gpus = tuple(
        # Configuration space reads as all ones once a device has fallen off the bus.
        PciGpu(
            address, int(device["device"], 16), device["config"] != "ffff", device.get("driver", "")
        )
        for address, device in sorted(ours.items())
        if device["class"] in ("0x030000", "0x030200")
    )
    return gpus, sum(device["class"] == "0x068000" for device in ours.values())


def rows(text: str) -> tuple[list[dict[str, str]], list[str]]:
    """The rows of `--format=csv` by column, without N/A values; and faults and other lines."""
    header: list[str] = []
    table, others = [], []
    for line in filter(None, map(str.strip, text.splitlines())):
        cells = [cell.strip() for cell in line.split(", ")]
        if cells[0] == "index":
            header = [cell.split(" [")[0] for cell in cells]
        elif len(cells) == len(header) and cells[0].isdigit():
            values = {k: v for k, v in zip(header, cells, strict=True) if not _ABSENT.fullmatch(v)}
            if faults := [v for v in values.values() if re.fullmatch(r"\[.*\]|ERR!", v)]:
                others.append(f"GPU {cells[0]} reports {faults[0]}")
            else:
                table.append(values)
        else:
            others.append(line)
    return table, others


def _gpu(row: Mapping[str, str]) -> Gpu:
    address = None
    if found := re.fullmatch(r"([0-9a-f]+):(.+)", row.get("pci.bus_id", "").lower()):
        address = f"{int(found[1], 16):04x}:{found[2]}"
    return Gpu(
        index=int(row["index"]),
        address=address,
        name=row.get("name"),
        compute_capability=row.get("compute_cap"),
        persistence={"Enabled": True, "Disabled": False}.get(row.get("persistence_mode", "")),
        mig=row.get("mig.mode.current") == "Enabled",
        is_prohibited=row.get("compute_mode") == "Prohibited",
    )


def smi(raw: Mapping[str, Any]) -> Smi:
    if not (query := raw.get("query")):
        return Smi()
    # With a GPU lost, the healthy rows are still printed, and the exit code may be 0.
    table, others = rows(query["out"] + "\n" + query["err"])
    return Smi(
        gpus=tuple(map(_gpu, table)),
        error="; ".join(others[:3]) or (f"exit code {query['rc']}" if query["rc"] else ""),
        failed=query["rc"] != 0,
        hung=query["rc"] == TIMED_OUT,
        cuda=cuda_version(raw.get("banner", "")),
        peer_to_peer=peer_matrix(raw.get("p2p", "")) or None,
        mig_instances=mig_instances(raw["instances"] or "") if "instances" in raw else None,
        mig_maker=raw.get("instances_maker"),
        kernel_log=tuple(raw.get("kernel_log", "").splitlines()),
    )


def mig_instances(listing: str) -> dict[int, int]:
    """How many `nvidia-smi -L` shows below each GPU."""
    blocks = re.findall(r"(?m)^GPU (\d+):.*((?:\n[ \t]+.*)*)", listing)
    return {int(index): len(re.findall(r"(?m)^\s+MIG ", below)) for index, below in blocks}


def cuda_version(banner: str) -> str | None:
    found = re.search(r"CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)", banner)
    return found[1] if found else None


def peer_matrix(text: str) -> dict[tuple[int, int], str]:
    plain = re.sub(r"\x1b\[[0-9;]*m", "", text).split("Legend:")[0]
    lines = [words for line in plain.splitlines() if (words := line.split()) and "GPU" in words[0]]
    return {
        (int(words[0][3:]), int(column[3:])): cell
        for words in lines[1:]
        for column, cell in zip(lines[0], words[1:], strict=False)
        if re.fullmatch(r"GPU\d+ GPU\d+", f"{words[0]} {column}") and column != words[0]
    }


def loaded_module(text: str | None) -> Module | None:
    """From /proc/driver/nvidia/version, whose layout differs between the flavours."""
    if not text:
        return None
    found = re.search(rf"^NVRM version:.*?\s({_VERSION})\s", text + "\n", re.MULTILINE)
    if not found:
        raise ValueError("/proc/driver/nvidia/version names no version")
    return Module(found[1], "open" if "Open Kernel Module" in text else "proprietary")


def module_on_disk(modinfo: str | None) -> Module | None:
    fields = dict(re.findall(r"(?m)^(\w+):[ \t]*(.*)$", modinfo or ""))
    if not fields.get("version"):
        return None
    flavor_is_open = "GPL" in fields.get("license", "")
    built_here = bool(
        re.search(r"/dkms/|/(extra|weak-updates)/nvidia\.ko", fields.get("filename", ""))
    )
    return Module(
        fields["version"],
        "open" if flavor_is_open else "proprietary",
        built_here,
        fields.get("signer", ""),
        serial(modinfo or ""),
    )
