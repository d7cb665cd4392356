"""Stand-ins for the repositories of RHEL, Rocky, AlmaLinux and EPEL, and for NVIDIA's RPMs."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from lab import amazon, dcgm, enterprise, imex, oracle, payloads, vendor
from lab.debs import Package
from lab.rpms import ARCH, write_repository
from lab.systems import System
from lab.ubuntu_driver import dkms_scripts

DRIVERS = ("580.178.04", "595.91.07")
# Rocky 9.6 is superseded: its vault lacks the kernel that nodes start on, and /pub has moved on.
VAULT_KERNEL, CURRENT_KERNEL = "5.14.0-570.58.1.el9_6", "5.14.0-687.5.1.el9_8"
# Systems whose repositories are not laid out as Red Hat's, by their ids.
_OTHERS = {"ol": oracle, "amzn": amazon}


def shipped(system: System) -> list[Package]:
    if other := _OTHERS.get(system.id):
        return list(other.shipped(system))
    return _base(system, system.version, system.kernel_series)


def _base(system: System, minor: str, kernel: str) -> list[Package]:
    release = enterprise.release(f"{system.id}-release", minor)
    return [release, enterprise.libc(minor), *enterprise.red_hat_kernel(kernel)]


def _write_release(system: System, folder: Path, minor: str, kernel: str) -> None:
    base = [*_base(system, minor, kernel), *enterprise.tools()]
    apps = [
        enterprise.devel("kernel-devel", kernel),
        Package("kernel-headers", kernel),
        *enterprise.compilers(minor),
    ]
    write_repository(folder / f"BaseOS/{ARCH}/os", "archive", base)
    write_repository(folder / f"AppStream/{ARCH}/os", "archive", apps)
    write_repository(
        folder / f"CRB/{ARCH}/os", "archive", [Package("elfutils-libelf-devel", f"0.1-{minor}")]
    )


def _driver(system: System, driver: str) -> Iterator[Package]:
    version = f"3:{driver}-1.{system.rpm_tag}"
    tools = {**payloads.library(driver), **payloads.program("/usr/bin/nvidia-smi", "nvidia_smi.py")}
    tools |= payloads.extra_libraries(driver, payloads.DECODE, payloads.ENCODE)
    graphics = payloads.extra_libraries(driver, *payloads.GRAPHICS)
    yield Package("nvidia-driver-libs", version, "", graphics, payloads.LDCONFIG)
    yield Package(
        "nvidia-kmod-common",
        version,
        f"nvidia-kmod (>= 3:{driver})",
        payloads.BOOT_RULES | payloads.firmware(driver),
    )
    yield Package(
        "nvidia-persistenced", version, files=payloads.persistenced("--verbose", installable=True)
    )
    yield Package(
        "nvidia-driver-cuda",
        version,
        f"nvidia-kmod-common (>= 3:{driver}), nvidia-persistenced (>= 3:{driver})",
        tools,
        {"postinst": "ldconfig", "postrm": "ldconfig"},
    )
    yield Package("nvidia-fabricmanager", f"0:{driver}-1", files=payloads.fabric_manager(driver))
    yield Package("nvidia-imex", f"0:{driver}-1", files=imex.files(driver))
    for name, is_open in (("open", True), ("latest", False)):
        scripts = dkms_scripts(driver)
        yield Package(
            f"kmod-nvidia-{name}-dkms",
            version,
            "dkms",
            payloads.module_source(driver, is_open),
            scripts,
            f"nvidia-kmod = 3:{driver}",
            "nvidia-dkms-kernel",
        )
    if system.id == "rhel" and system.major < 10:
        release = f"{system.kernel_series}.{ARCH}"
        folder = f"/usr/lib/modules/{release}/extra/drivers/video/nvidia"
        yield Package(
            f"kmod-nvidia-{driver}-{system.kernel_series.split('.el')[0]}",
            version,
            files=payloads.modules(folder, driver, False),
            scripts={"postinst": f"depmod {release} 2>/dev/null"},
            provides=f"nvidia-kmod = 3:{driver}",
        )


def _streams(system: System) -> str:
    """A package is hidden until a stream that lists it is enabled."""
    documents = []
    for driver in DRIVERS:
        for suffix, module in (("-open", "open-dkms"), ("-dkms", "latest-dkms"), ("", driver)):
            names = [
                f"{package.name}-{package.version}.{ARCH}"
                for package in _driver(system, driver)
                if not package.name.startswith("kmod-") or module in package.name
            ]
            documents.append(
                "---\ndocument: modulemd\nversion: 2\ndata:\n  name: nvidia-driver\n"
                f'  stream: "{driver[:3]}{suffix}"\n  version: 1\n  context: lab\n  arch: {ARCH}\n'
                "  summary: driver\n  description: driver\n  license: {module: [MIT]}\n"
                f"  artifacts:\n    rpms: {names}\n...\n"
            )
    return "".join(documents)


def _write_distribution(system: System, root: Path) -> None:
    if system.has_vault:
        _write_release(system, root / "vault" / system.version, system.version, VAULT_KERNEL)
        _write_release(system, root / "pub", "9.8", CURRENT_KERNEL)
    else:
        _write_release(system, root / "cdn", system.version, system.kernel_series)
        shutil.copytree(root / "cdn", root / "rhui", copy_function=os.link)
    dkms = enterprise.dkms("3.2.2-1", "gcc, elfutils-libelf-devel")
    # From 10 on, released systems have a folder of their own.
    epel = f"{system.major}z" if system.major >= 10 else system.major
    write_repository(root / f"epel/{epel}/Everything/{ARCH}", "vendor", [dkms])


def write_repositories(system: System, root: Path) -> None:
    if other := _OTHERS.get(system.id):
        other.write_distribution(system, root)
    else:
        _write_distribution(system, root)
    write_repository(root / f"toolkit/stable/rpm/{ARCH}", "vendor", vendor.toolkits())
    drivers = [package for driver in DRIVERS for package in _driver(system, driver)]
    drivers += [vendor.NVLSM, *dcgm.packages()]
    folder = root / "cuda" / system.rpm_tag.replace("el", "rhel") / vendor.MACHINE
    write_repository(folder, "vendor", drivers, _streams(system) if system.major != 10 else "")


def repository_file(system: System, mirror: str) -> tuple[str, str]:
    """The name and text of the file that the image comes with."""
    if other := _OTHERS.get(system.id):
        name, text = other.repository_file(system, mirror)
        return name, text
    if system.has_vault:
        name, folder, ids = f"{system.id}.repo", "pub", ["baseos", "appstream", "crb"]
    else:
        name, folder = "redhat-rhui.repo", "rhui"
        ids = [f"rhel-{system.major}-{part}-rhui-rpms" for part in ("baseos", "appstream")]
        ids.append(f"codeready-builder-for-rhel-{system.major}-rhui-rpms")
    return name, "\n".join(
        enterprise.section(id, f"{mirror}/{folder}/{part}/$basearch/os", enabled=part != "CRB")
        for id, part in zip(ids, ("BaseOS", "AppStream", "CRB"), strict=True)
    )
