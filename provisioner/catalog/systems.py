"""The supported operating systems, and where their repositories are."""

from dataclasses import dataclass
from typing import Literal

CUDA_URL = "https://developer.download.nvidia.com/compute/cuda/repos"
TOOLKIT_URL = "https://nvidia.github.io/libnvidia-container"

# The kernel's name for a machine, to the package manager's and to the CUDA repository's.
MACHINES = {"x86_64": ("amd64", "x86_64"), "aarch64": ("arm64", "sbsa")}


@dataclass(frozen=True)
class System:
    id: Literal["ubuntu", "debian"]
    version: str
    codename: str
    cuda_key: str

    @property
    def name(self) -> str:
        return f"{self.id}-{self.version}"

    @property
    def cuda_folder(self) -> str:
        return self.id + self.version.replace(".", "")

    @property
    def suites(self) -> tuple[str, ...]:
        return self.codename, f"{self.codename}-updates", f"{self.codename}-security"

    @property
    def components(self) -> tuple[str, ...]:
        """The archive's components that the driver needs."""
        if self.id == "ubuntu":
            return "main", "restricted", "universe", "multiverse"
        return "main", "contrib", "non-free", "non-free-firmware"

    @property
    def keyring(self) -> str:
        return f"/usr/share/keyrings/{self.id}-archive-keyring.gpg"


SYSTEMS = {
    system.name: system
    for system in (
        System("ubuntu", "22.04", "jammy", "3bf863cc.pub"),
        System("ubuntu", "24.04", "noble", "3bf863cc.pub"),
        System("ubuntu", "26.04", "resolute", "60DF8A40.pub"),
        System("debian", "12", "bookworm", "3bf863cc.pub"),
        System("debian", "13", "trixie", "8793F200.pub"),
    )
}
