"""Fabric Manager's settings on the node, and the state of the fabric."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from provisioner.components.gpus.probe import rows
from provisioner.components.health.gpu_report import GpuReport
from provisioner.model.reply import Raw


@dataclass(frozen=True)
class FabricManagerFacts:
    config: str = ""  # the path of fabricmanager.cfg
    settings: Mapping[str, str] | None = None
    listens: bool = False  # its command socket exists
    socket_folder: str | None = None  # our tmpfiles entry
    has_umad: bool = False  # ib_umad is loaded, and will be at the next boot
    # By each GPU's index: its state and status, if it has any. None if the GPUs were not asked.
    states: Mapping[int, str] | None = None
    error: str = "it was not asked"  # why there are no states


def parse_fabric_manager(reply: Raw) -> FabricManagerFacts:
    """Where Fabric Manager is not installed, the section holds at most the GPUs' states."""
    section = dict(reply["fabric"])
    query = section.pop("query", None)
    if section.pop("is_in_health", False):
        section |= _from_report(reply["health"]["smi"])
    elif query:
        section |= _from_query(query)
    return FabricManagerFacts(**section)


def _from_report(smi: Raw) -> dict[str, Any]:
    """nvidia-smi numbers the GPUs in the order of their addresses."""
    gpus = [GpuReport(address, values) for address, values in sorted(smi.get("gpus", {}).items())]
    states = [_joined(gpu.value("fabric/state"), gpu.value("fabric/status")) for gpu in gpus]
    return {"states": dict(enumerate(states)), "error": smi.get("error", "it is not installed")}


def _from_query(query: Raw) -> dict[str, Any]:
    table, others = rows(f"{query['out']}\n{query['err']}")
    states = {
        int(row["index"]): _joined(row.get("fabric.state"), row.get("fabric.status"))
        for row in table
    }
    return {"states": states, "error": "; ".join(others[:2])}


def _joined(state: str | None, status: str | None) -> str:
    return ", ".join(filter(None, (state, status)))
