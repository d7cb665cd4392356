"""The operating systems and hardware that a lab node can have."""

from dataclasses import dataclass


@dataclass(frozen=True)
class System:
    id: str
    version: str
    codename: str
    suite: str  # the Debian release that supplies the real userland
    driver: str
    kernel_series: str = ""  # Debian nodes take the kernel that the archive has headers for
    is_vm: bool = False
    label: str = ""  # in its name, where its id in os-release is hard to guess

    @property
    def uses_dnf(self) -> bool:
        return self.id in ("rhel", "rocky", "almalinux", "ol", "amzn")

    @property
    def has_vault(self) -> bool:
        return self.id in ("rocky", "almalinux")

    @property
    def rpm_tag(self) -> str:
        """What ends the release of its RPMs."""
        return f"amzn{self.major}" if self.id == "amzn" else f"el{self.major}"

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def name(self) -> str:
        return f"{self.label or self.id}-{self.version}" + "-secureboot" * self.is_vm


SYSTEMS = {
    system.name: system
    for system in (
        System("ubuntu", "22.04", "jammy", "bookworm", "580", "5.15.0"),
        System("ubuntu", "24.04", "noble", "trixie", "580", "6.8.0"),
        System("ubuntu", "26.04", "resolute", "trixie", "580", "7.0.0"),
        System("debian", "12", "bookworm", "bookworm", "535"),
        System("debian", "12", "bookworm", "bookworm", "595", is_vm=True),
        System("debian", "13", "trixie", "trixie", "550"),
        System("rocky", "9.6", "", "trixie", "580", "5.14.0-570.17.1.el9_6"),
        System("rhel", "8.10", "", "trixie", "580", "4.18.0-553.80.1.el8_10"),
        System("rhel", "9.8", "", "trixie", "580", "5.14.0-687.5.1.el9_8"),
        System("rhel", "10.2", "", "trixie", "580", "6.12.0-211.37.1.el10_2"),
        System("almalinux", "9.6", "", "trixie", "580", "5.14.0-570.17.1.el9_6"),
        System("ol", "9.6", "", "trixie", "580", "6.12.0-100.28.2.2.el9uek", label="oracle"),
        System("amzn", "2023", "", "trixie", "580", "6.12.74-98.124.amzn2023", label="amazon"),
    )
}

_A100 = {"device": "20b5", "name": "NVIDIA A100 80GB PCIe", "compute_cap": "8.0"}
_V100 = {"device": "1db4", "name": "Tesla V100-PCIE-16GB", "compute_cap": "7.0"}
_T4 = {"device": "1eb8", "name": "Tesla T4", "compute_cap": "7.5"}
H100 = {"device": "2330", "name": "NVIDIA H100 80GB HBM3", "compute_cap": "9.0"}
_B200 = {"device": "2901", "name": "NVIDIA B200", "compute_cap": "10.0"}
_GB200 = {"device": "2941", "name": "NVIDIA GB200", "compute_cap": "10.0"}
_RTX = {
    "device": "2bb5",
    "name": "NVIDIA RTX PRO 6000 Blackwell Server Edition",
    "compute_cap": "12.0",
}

# `peers` is how many neighbouring GPUs share a peer-to-peer path.
HARDWARE: dict[str, dict[str, object]] = {
    "a100-pcie": {"gpus": [_A100] * 4, "peers": 4},
    "v100": {"gpus": [_V100] * 2, "peers": 2},
    "rtx-pro-6000": {"gpus": [_RTX] * 4, "peers": 2, "infiniband": True},
    "a100-secureboot": {"gpus": [_A100] * 4, "peers": 4, "secure_boot": True},
    "hgx-h100": {"gpus": [H100] * 8, "peers": 8, "switches": "pci"},
    "hgx-b200": {"gpus": [_B200] * 8, "peers": 8, "switches": "infiniband", "cpu": "AuthenticAMD"},
    # One tray. Its NVSwitches, and Fabric Manager, are elsewhere in the rack.
    "gb200": {"gpus": [_GB200] * 4, "peers": 4, "switches": "rack"},
    "mixed": {"gpus": [_A100, _T4], "peers": 1},
    "none": {"gpus": [], "peers": 1},
}


def driver_for(system: System, hardware: str) -> str:
    """The branch that a lab's inventory asks for."""
    # Debian's archive has no Fabric Manager, and no branch that is new enough for Blackwell.
    needs_nvidias = hardware in ("hgx-h100", "hgx-b200", "gb200", "rtx-pro-6000")
    return "595" if system.id == "debian" and needs_nvidias else system.driver


def why_it_cannot_converge(system: System, hardware: str) -> str:
    """The reason why `apply` could not finish such a node by itself, if there is one."""
    if system.is_vm and hardware != "a100-pcie":
        return f"{system.name} is one VM with one H100: leave out --hardware"
    if HARDWARE[hardware].get("secure_boot") and system.id != "ubuntu":
        return (
            f"{system.name} has no signed modules here, and a container has no console to enroll "
            "a key at: use Ubuntu, or --os debian-12-secureboot. To have `apply` stop at the key, "
            "add --unconverged"
        )
    return ""
