"""One GPU as the driver sees it: its model, its settings and its faults."""

import os
import zlib
from typing import Any

import smi_settings
from faults import Fault
from gpu_models import MODELS
from machine import FABRIC, STALE_PARTITIONS, persistence_flag


def on_or_off(is_on: bool) -> str:
    return "Enabled" if is_on else "Disabled"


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
        self.vbios: str = described.get("vbios", self.model.vbios)
        self.is_lost: bool = described.get("lost", False)
        self.inforom = smi_settings.inforom(slot)
        self.modes = smi_settings.until_boot(slot)
        self.settings = smi_settings.while_persistent(slot)
        self._described = described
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
    def compute_mode(self) -> str:
        return str(
            self.settings.get("compute_mode", self._described.get("compute_mode", "Default"))
        )

    @property
    def will_have_ecc(self) -> bool:
        return bool(self.inforom.get("ecc", self._described.get("ecc", True)))

    @property
    def has_ecc(self) -> bool:
        return bool(self.modes.get("ecc", self.will_have_ecc))

    @property
    def keeps_mig_mode(self) -> bool:
        """Ampere stores the mode, and needs a reset for it. Later GPUs do neither."""
        return self.model.architecture == "Ampere"

    @property
    def will_be_mig(self) -> bool:
        store = self.inforom if self.keeps_mig_mode else self.modes
        return bool(store.get("pending_mig", "mig" in self._described))

    @property
    def is_mig(self) -> bool:
        return bool(self.modes.get("mig", self.will_be_mig))

    @property
    def gpu_instances(self) -> list[dict[str, Any]]:
        """Each has a `profile`, a `start`, and its compute instances' profiles as `devices`."""
        described = [
            {"profile": profile, "start": start, "devices": [profile]}
            for start, profile in enumerate(self._described.get("mig", ()))
        ]
        return list(self.modes.get("instances", described)) if self.is_mig else []

    @property
    def instances(self) -> list[str] | None:
        """The profiles of its MIG devices, if it is in MIG mode."""
        if not self.is_mig:
            return None
        return [profile for each in self.gpu_instances for profile in each["devices"]]

    @property
    def mig_mode(self) -> str | None:
        return on_or_off(self.is_mig) if self.model.has_mig else None

    @property
    def pending_mig_mode(self) -> str | None:
        return on_or_off(self.will_be_mig) if self.model.has_mig else None

    def restart(self) -> None:
        """A reset brings the pending modes into effect, and loses all that is not stored."""
        self.modes.set(ecc=self.will_have_ecc, mig=self.will_be_mig)
        if self.gpu_instances:
            self.modes.set(instances=[])
        self.settings.set(power_limit=self.model.watts, compute_mode="Default")

    @property
    def is_persistent(self) -> bool:
        return persistence_flag(self.slot).exists()

    @property
    def power_limit(self) -> float:
        return float(self.settings.get("power_limit", self.model.watts))

    @property
    def fabric(self) -> dict[str, str | None]:
        if not self.switches:
            return dict.fromkeys(("state", "status", "cliqueId", "clusterUuid"))
        if self.switches == "rack":
            rack = "00000001-0000-0000-0000-000000000001"
            return {"state": "Completed", "status": "Success", "cliqueId": "2", "clusterUuid": rack}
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
