"""One GPU as the driver sees it: its model, its settings and its faults."""

import os
import zlib
from typing import Any

from faults import Fault
from gpu_models import MODELS
from machine import FABRIC, STALE_PARTITIONS, persistence_flag, power_limit_file


class Gpu:
    """`described` is its entry in the hardware's file, and `slot` its place there."""

    def __init__(
        self, slot: int, described: dict[str, Any], switches: str, faults: list[Fault]
    ) -> None:
        self.slot = slot
        self.switches = switches
        self.device: str = described["device"]
        self.model = MODELS[self.device]
        self.name: str = described["name"]
        self.address: str = described["address"]
        self.bus_id = "0000" + self.address.upper()
        self.compute_cap: str = described["compute_cap"]
        self.compute_mode: str = described.get("compute_mode", "Default")
        self.vbios: str = described.get("vbios", self.model.vbios)
        self.has_ecc: bool = described.get("ecc", True)
        self.is_lost: bool = described.get("lost", False)
        # The profiles of its instances, if it is in MIG mode.
        self.instances: list[str] | None = described.get("mig")
        node = zlib.crc32(os.uname().nodename.encode())
        self.serial = f"165{node % 10**8:08}{slot:02}"
        self.uuid = f"GPU-{node:08x}-0000-0000-0000-{slot:012}"
        self._faults = [fault for fault in faults if fault.gpu == slot]

    def has(self, name: str) -> bool:
        return bool(self._values(name))

    def _values(self, name: str) -> list[str]:
        return [fault.value for fault in self._faults if fault.name == name and not fault.is_over]

    def _latest(self, name: str, otherwise: str) -> str:
        values = self._values(name)
        return values[-1] if values else otherwise

    @property
    def volatile_errors(self) -> int:
        return sum(map(int, self._values("ecc")))

    @property
    def lifetime_errors(self) -> int:
        return sum(int(fault.value) for fault in self._faults if fault.name == "ecc")

    @property
    def replaced_memory(self) -> int:
        """The rows that were remapped, or the pages that were retired, in its life."""
        return sum(fault.name in ("remap-pending", "retirement-pending") for fault in self._faults)

    @property
    def shows_remaps(self) -> bool:
        return not self.model.retires_pages and self.instances is None

    @property
    def recovery_action(self) -> str:
        return self._latest("recovery", "None")

    @property
    def pcie_width(self) -> int:
        return int(self._latest("narrow-link", "16"))

    @property
    def active_nvlinks(self) -> int:
        """The lab's PCIe cards have no bridges, so only an HGX board's links are up."""
        if not self.switches:
            return 0
        return max(0, self.model.nvlinks - int(self._latest("nvlinks-down", "0")))

    @property
    def clock_events(self) -> dict[str, int]:
        """Each reason for a lower clock, with its bit if it is active."""
        is_braking = self.has("power-brake")
        return {
            "gpu_idle": 0x1,
            "applications_clocks_setting": 0,
            "sw_power_cap": 0,
            "hw_slowdown": 0x8 if is_braking else 0,
            "hw_thermal_slowdown": 0,
            "hw_power_brake_slowdown": 0x80 if is_braking else 0,
            "sync_boost": 0,
            "sw_thermal_slowdown": 0,
        }

    @property
    def mig_mode(self) -> str | None:
        if self.instances is not None:
            return "Enabled"
        return "Disabled" if self.model.has_mig else None

    @property
    def is_persistent(self) -> bool:
        return persistence_flag(self.slot).exists()

    @property
    def power_limit(self) -> float:
        path = power_limit_file(self.slot)
        return float(path.read_text()) if path.exists() else self.model.watts

    @property
    def fabric(self) -> dict[str, str | None]:
        if not self.switches:
            return dict.fromkeys(("state", "status", "cliqueId", "clusterUuid"))
        if not FABRIC.exists() or FABRIC.read_text() != "0":
            return {"state": "In Progress", "status": None, "cliqueId": None, "clusterUuid": None}
        return {
            "state": "Completed",
            "status": "Insufficient Resources" if STALE_PARTITIONS.exists() else "Success",
            "cliqueId": "0",
            "clusterUuid": "00000000-0000-0000-0000-000000000000",
        }

    @property
    def fabric_health(self) -> str:
        """A healthy H100 gives no summary."""
        is_told = self.model.architecture == "Blackwell" and self.fabric["status"] == "Success"
        return "Healthy" if is_told else "N/A"
