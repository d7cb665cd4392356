"""The supported operating systems, and where their repositories are."""

from dataclasses import dataclass
from typing import Literal

CUDA_URL = "https://developer.download.nvidia.com/compute/cuda/repos"
TOOLKIT_URL = "https://nvidia.github.io/libnvidia-container"
EPEL_URL = "https://dl.fedoraproject.org/pub/epel"
VAULT_URL = "https://dl.rockylinux.org/vault/rocky"

# Where NVIDIA's own instructions put its keys. apt stops at a repository that has two key paths.
NVIDIA_KEYRINGS = {
    "cuda": "/usr/share/keyrings/cuda-archive-keyring.gpg",
    "toolkit": "/usr/share/keyrings/nvidia-container-toolkit-keyring.gpg",
}

# The kernel's name for a machine, to apt's and to the CUDA repository's.
MACHINES = {"x86_64": ("amd64", "x86_64"), "aarch64": ("arm64", "sbsa")}

Manager = Literal["apt", "dnf"]


@dataclass(frozen=True)
class Distribution:
    id: Literal["ubuntu", "debian", "rhel", "rocky"]
    version: str  # without the minor release, for RHEL and Rocky
    cuda_key: str
    codename: str = ""

    @property
    def name(self) -> str:
        return f"{self.id}-{self.version}"

    @property
    def manager(self) -> Manager:
        return "apt" if self.codename else "dnf"

    @property
    def cuda_folder(self) -> str:
        return (self.id if self.codename else "rhel") + self.version.replace(".", "")

    @property
    def epel_folder(self) -> str:
        """From 10 on, the plain number serves CentOS Stream, which is a minor release ahead."""
        return f"{self.version}z" if int(self.version) >= 10 else self.version

    @property
    def suites(self) -> tuple[str, ...]:
        return self.codename, f"{self.codename}-updates", f"{self.codename}-security"

    @property
    def components(self) -> tuple[str, ...]:
        """The parts of the archive that the driver needs."""
        return {
            "ubuntu": ("main", "restricted", "universe", "multiverse"),
            "debian": ("main", "contrib", "non-free", "non-free-firmware"),
        }.get(self.id, ("BaseOS", "AppStream", "PowerTools" if self.version == "8" else "CRB"))

    @property
    def keyring(self) -> str:
        if self.id == "rocky":
            name = "rockyofficial" if self.version == "8" else f"Rocky-{self.version}"
            return f"/etc/pki/rpm-gpg/RPM-GPG-KEY-{name}"
        return f"/usr/share/keyrings/{self.id}-archive-keyring.gpg"

    @property
    def has_own_driver(self) -> bool:
        """Red Hat ships signed modules from 10.1 on. Rocky and older releases have none."""
        return self.manager == "apt" or (self.id == "rhel" and int(self.version) >= 10)

    @property
    def has_streams(self) -> bool:
        return self.manager == "dnf" and self.version in ("8", "9")


_RED_HAT_KEYS = {"8": "D42D0685.pub", "9": "D42D0685.pub", "10": "CDF6BA43.pub"}
DISTRIBUTIONS = {
    distribution.name: distribution
    for distribution in (
        Distribution("ubuntu", "22.04", "3bf863cc.pub", "jammy"),
        Distribution("ubuntu", "24.04", "3bf863cc.pub", "noble"),
        Distribution("ubuntu", "26.04", "60DF8A40.pub", "resolute"),
        Distribution("debian", "12", "3bf863cc.pub", "bookworm"),
        Distribution("debian", "13", "8793F200.pub", "trixie"),
        *(Distribution("rhel", major, key) for major, key in _RED_HAT_KEYS.items()),
        *(Distribution("rocky", major, key) for major, key in _RED_HAT_KEYS.items()),
    )
}


def find(name: str) -> Distribution | None:
    """`rhel-9.6` is a release of `rhel-9`."""
    major = DISTRIBUTIONS.get(name.partition(".")[0])
    return major if major and major.manager == "dnf" else DISTRIBUTIONS.get(name)
