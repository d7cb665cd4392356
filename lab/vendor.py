"""Stand-ins for NVIDIA's container toolkit and CUDA repositories."""

import platform
import shlex
from collections.abc import Iterator
from pathlib import Path

from lab import dcgm, imex, payloads
from lab.debs import Package, architecture, write_flat
from lab.signing import public_key
from lab.systems import System
from lab.ubuntu_driver import dkms_scripts

MACHINE = "x86_64" if platform.machine() == "x86_64" else "sbsa"
TOOLKITS = ("1.19.1", "1.20.1")
DRIVERS = ("595.91.07", "610.57.04")
NVLSM = Package("nvlsm", "2025.06.11-1", files=payloads.NVLSM)
_BUILD_OFED = """\
for kernel in $(ls /lib/modules); do
    install -D /usr/src/ofa_kernel/default/ib_core.prebuilt /lib/modules/$kernel/updates/ib_core.ko
    depmod $kernel 2>/dev/null
done
systemctl enable --now openibd.service"""


def write_repositories(system: System, root: Path) -> None:
    write_flat(root / "toolkit/stable/deb" / architecture(), "NVIDIA toolkit", toolkits())
    (root / "toolkit/gpgkey").write_text(public_key("vendor"))
    folder = root / "cuda" / (system.id + system.version.replace(".", "")) / MACHINE
    drivers = [package for driver in DRIVERS for package in _driver(system, driver)]
    write_flat(folder, "NVIDIA", [*drivers, NVLSM, *dcgm.packages()])
    ofed = Package("mlnx-ofed-kernel", "25.10-1", "", payloads.ofed(), {"postinst": _BUILD_OFED})
    write_flat(root / "ofed", "OFED", [ofed])


def toolkits() -> list[Package]:
    return [package for version in TOOLKITS for package in _toolkit(version)]


def _toolkit(release: str) -> Iterator[Package]:
    version = f"{release}-1"
    folder = "/etc/nvidia-container-runtime"
    yield Package("libnvidia-container1", version)
    yield Package(
        "libnvidia-container-tools",
        version,
        f"libnvidia-container1 (>= {version})",
        files={"/usr/bin/nvidia-container-cli": "#!/bin/sh\n"},
    )
    yield Package(
        "nvidia-container-toolkit-base",
        version,
        files={
            **payloads.program("/usr/bin/nvidia-container-runtime", "nvidia_container_runtime.py"),
            **payloads.program("/usr/bin/nvidia-ctk", f"nvidia_ctk.py {release}"),
        },
        scripts={
            "postinst": f"mkdir -p {folder}\n[ -e {folder}/config.toml ] || "
            f"printf %s {shlex.quote(payloads.TOOLKIT_CONFIG)} > {folder}/config.toml"
        },
    )
    yield Package(
        "nvidia-container-toolkit",
        version,
        f"nvidia-container-toolkit-base (= {version}), libnvidia-container-tools (= {version})",
        files={"/usr/bin/nvidia-container-runtime-hook": "#!/bin/sh\n"},
    )


def _driver(system: System, driver: str) -> Iterator[Package]:
    """From 590 on, names carry no branch, and `>=` lets apt mix branches unless it is pinned."""
    ubuntu = system.id == "ubuntu"
    version = f"{driver}-1ubuntu1" if ubuntu else f"{driver}-1"
    common = f"nvidia-kernel-common (>= {driver})"
    yield Package(
        "nvidia-kernel-common", version, files=payloads.BOOT_RULES | payloads.firmware(driver)
    )
    yield Package(
        "libnvidia-compute" if ubuntu else "nvidia-driver-cuda",
        version,
        common,
        {**payloads.library(driver), **payloads.program("/usr/bin/nvidia-smi", "nvidia_smi.py")},
        {"postinst": "ldconfig", "postrm": "ldconfig"},
    )
    daemon = payloads.persistenced("--verbose", installable=True)
    yield Package("nvidia-persistenced", version, files=daemon)
    yield Package("nvidia-fabricmanager", version, files=payloads.fabric_manager(driver))
    yield Package("nvidia-imex", version, files=imex.files(driver))
    yield Package("libnvidia-nscq", version)
    decode = "libnvidia-decode" if ubuntu else "libnvcuvid1"
    for name, depends, sonames in (
        (decode, "", [payloads.DECODE]),
        ("libnvidia-encode" if ubuntu else "libnvidia-encode1", decode, [payloads.ENCODE]),
        ("libnvidia-gl" if ubuntu else "nvidia-driver-libs", "", payloads.GRAPHICS),
    ):
        files = payloads.extra_libraries(driver, *sonames)
        yield Package(name, version, depends, files, payloads.LDCONFIG)
    for suffix in ("", "-open"):
        yield Package(
            f"nvidia-dkms{suffix}" if ubuntu else f"nvidia-kernel{suffix}-dkms",
            version,
            f"dkms, {common}",
            payloads.module_source(driver, bool(suffix)),
            dkms_scripts(driver),
            exclusive="nvidia-dkms-kernel",
        )
