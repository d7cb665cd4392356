"""Stand-ins for Amazon Linux 2023's repository, which has a folder for each of its releases."""

import os
import shutil
from pathlib import Path

from lab import enterprise
from lab.debs import Package
from lab.rpms import write_repository
from lab.systems import System

RELEASE = "2023.10.20260316"
NEWER_KERNEL = "6.12.103-127.188.amzn2023"
_OTHER_LINES = {"kernel": "6.1.176-220.360.amzn2023", "kernel6.18": "6.18.44-99.149.amzn2023"}


def _kernel(name: str, release: str) -> list[Package]:
    version = f"1:{release}"
    return [enterprise.image(name, version), Package(f"{name}-tools", version)]


def _for_building(name: str, release: str) -> list[Package]:
    version = f"1:{release}"
    # The headers of two lines exclude each other.
    return [
        enterprise.devel(f"{name}-devel", version),
        Package(f"{name}-headers", version, provides="kernel-headers", exclusive="one-line"),
    ]


def _extra_modules(name: str, release: str) -> list[Package]:
    version, common = f"1:{release}", f"{name}-modules-extra-common"
    needs = f"{name} (= {version}), {common} (>= {version})"
    return [
        Package(f"{name}-modules-extra", version, needs, provides=enterprise.KERNEL_MODULES),
        Package(common, version),
    ]


def shipped(system: System) -> list[Package]:
    provides = f"system-release(releasever) = {RELEASE}, /bin/sh"
    release = Package("system-release", f"{RELEASE}-0.amzn2023", provides=provides)
    return [release, enterprise.libc(system.version), *_kernel("kernel6.12", system.kernel_series)]


def write_distribution(system: System, root: Path) -> None:
    packages = [
        *enterprise.tools(),
        *enterprise.compilers(system.version),
        enterprise.dkms("3.3.0-183.amzn2023", "gcc"),
        *_for_building("kernel6.12", system.kernel_series),
        *_extra_modules("kernel6.12", system.kernel_series),
    ]
    for name, release in _OTHER_LINES.items():
        packages += [enterprise.image(name, f"1:{release}"), *_for_building(name, release)]
    locked, latest = root / "amazon" / RELEASE, root / "amazon/latest"
    write_repository(locked, "archive", packages)
    # A later release keeps all that the earlier ones had.
    without_index = shutil.ignore_patterns("repodata")
    shutil.copytree(locked, latest, copy_function=os.link, ignore=without_index)
    parts = (_kernel, _for_building, _extra_modules)
    newer = [package for part in parts for package in part("kernel6.12", NEWER_KERNEL)]
    write_repository(latest, "archive", newer)


def repository_file(system: System, mirror: str) -> tuple[str, str]:
    return "amazonlinux.repo", enterprise.section("amazonlinux", f"{mirror}/amazon/$releasever")
