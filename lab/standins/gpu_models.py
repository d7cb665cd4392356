"""What differs between the lab's models of GPU."""

from typing import NamedTuple


class Model(NamedTuple):
    architecture: str
    vbios: str
    memory: int  # MiB
    pcie_generation: int
    least_watts: int
    watts: int
    nvlinks: int = 0
    nvlink_speed: str = ""  # GB/s
    # The GB of memory in each MIG profile, from the smallest on.
    mig_sizes: tuple[int, ...] = ()

    @property
    def has_mig(self) -> bool:
        return bool(self.mig_sizes)

    @property
    def retires_pages(self) -> bool:
        """Ampere and later remap rows instead."""
        return self.architecture in ("Volta", "Turing")


_80GB, _180GB = (10, 20, 20, 40, 40, 80), (23, 45, 45, 90, 90, 180)
_186GB = (23, 47, 47, 93, 93, 186)
# By PCI device id.
MODELS = {
    "1db4": Model("Volta", "88.00.4F.00.09", 16384, 3, 100, 250),
    "1eb8": Model("Turing", "90.04.96.00.02", 15360, 3, 60, 70),
    "20b5": Model("Ampere", "92.00.68.00.01", 81920, 4, 150, 300, 12, "25", _80GB),
    "2330": Model("Hopper", "96.00.99.00.01", 81559, 5, 200, 700, 18, "26.562", _80GB),
    "2901": Model("Blackwell", "97.00.FA.00.09", 183359, 5, 200, 1000, 18, "53.125", _180GB),
    "2941": Model("Blackwell", "97.00.B9.00.69", 189471, 5, 200, 1200, 18, "53.125", _186GB),
    "2bb5": Model("Blackwell", "98.02.67.00.0A", 97887, 5, 300, 600, mig_sizes=(24, 48, 96)),
}
