"""One GPU, as `nvidia-smi -q -x` and `nvlink -s` describe it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

# What nvidia-smi prints for a value that this GPU or driver does not have.
ABSENT = {"", "N/A", "Not Supported", "Requested functionality has been deprecated"}
_FIRST_IDLE_STATE = 5  # P0 is full performance, and P8 is the usual state of an idle GPU


# Across a fleet, most values are the same.
@lru_cache(1024)
def _group(pattern: str, text: str) -> str | None:
    found = None if text in ABSENT else re.fullmatch(pattern, text)
    return found[1] if found else None


@dataclass(frozen=True)
class GpuReport:
    """A value that the GPU does not have, or that could not be read, is None."""

    address: str
    values: Mapping[str, str]  # by their paths below the XML's element `gpu`
    active_nvlinks: int | None = None
    listed_nvlinks: int | None = None  # none is listed while all are inactive

    def value(self, path: str) -> str | None:
        text = self.values.get(path, "")
        return None if text in ABSENT else text

    def _matching(self, path: str, pattern: str) -> str | None:
        """The pattern's group. An error that stands in the value's place does not match."""
        return _group(pattern, self.values.get(path) or "")

    @property
    def name(self) -> str | None:
        return self.value("product_name")

    @property
    def serial(self) -> str | None:
        return self._matching("serial", r"(\w+)")

    @property
    def uuid(self) -> str | None:
        return self._matching("uuid", r"(GPU-\S+)")

    @property
    def board(self) -> str | None:
        return self._matching("board_part_number", r"(\S+)")

    @property
    def vbios(self) -> str | None:
        return self._matching("vbios_version", r"([0-9A-Fa-f.]+)")

    @property
    def ecc_mode(self) -> str | None:
        return self._matching("ecc_mode/current_ecc", r"(Enabled|Disabled)")

    @property
    def is_mig(self) -> bool:
        return self.value("mig_mode/current_mig") == "Enabled"

    @property
    def pcie_width(self) -> int | None:
        width = self._matching("pci/pci_gpu_link_info/link_widths/current_link_width", r"(\d+)x")
        return int(width) if width else None

    def is_narrower_than(self, lanes: int) -> bool:
        return self.pcie_width is not None and self.pcie_width < lanes

    @property
    def is_saving_power(self) -> bool:
        """If so, it may have narrowed its link on purpose."""
        state = self._matching("performance_state", r"P(\d+)")
        return state is not None and int(state) >= _FIRST_IDLE_STATE

    @property
    def power_limit(self) -> float | None:
        """In watts. Its element was renamed in driver 535."""
        for path in ("gpu_power_readings/current_power_limit", "power_readings/power_limit"):
            if watts := self._matching(path, r"(\d+(?:\.\d+)?) W"):
                return float(watts)
        return None
