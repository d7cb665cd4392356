"""A stand-in for Ubuntu's archive, with its package names and dependencies."""

import re
from collections.abc import Iterator
from pathlib import Path

from lab import kernels, payloads, ubuntu_driver
from lab.debs import Package, publish, write_suite
from lab.systems import System

# Kernel ABIs. The archive has dropped the headers and modules of the oldest; nodes start on
# the middle one; the metapackages lead to the newest.
ABANDONED, SHIPPED, NEWEST = 31, 90, 94
OLD_DRIVER, DRIVERS = "580.95.05", ("580.178.04", "595.91.07")
# The last version of each retired branch, and the driver that it leads to.
RETIRED = {"550.163.01": "570.211.01", "570.211.01": DRIVERS[0], "590.48.01": DRIVERS[1]}
FROZEN_DRIVER = "550.54.15"  # 24.04's release pocket keeps it


def release(system: System, abi: int) -> str:
    return f"{system.kernel_series}-{abi}-generic"


def shipped_kernel(system: System) -> list[Package]:
    return [*_kernel(system, SHIPPED), _meta(system, "image", SHIPPED)]


def write_archive(system: System, root: Path) -> None:
    def suite(name: str, main: list[Package], closed: list[Package]) -> None:
        multiverse = [package for package in closed if re.search("fabric|imex|nscq", package.name)]
        restricted = [package for package in closed if package not in multiverse]
        parts = {"main": main, "restricted": restricted, "universe": [], "multiverse": multiverse}
        write_suite(root, "Ubuntu", name, {part: publish(root, p) for part, p in parts.items()})

    tools = [
        Package("gcc", "4:13.2.0-7ubuntu1", files={"/usr/bin/gcc": "#!/bin/sh\n"}),
        Package("dkms", "3.0.11-1ubuntu13", "gcc", payloads.program("/usr/sbin/dkms", "dkms.py")),
        Package("mokutil", "0.6.0-2build3", files=payloads.MOKUTIL),
        Package("infiniband-diags", "50.0-2build2", files=payloads.IBSTAT),
        Package("ocl-icd-libopencl1", "2.3.2-1build1"),
        Package("libnvidia-egl-wayland1", "1.1.13-1build1"),
        kernels.image(release(system, ABANDONED), _kernel_version(system, ABANDONED)),
    ]
    aws_old, aws_new = (f"{system.kernel_series}-{abi}" for abi in (1018, 1062))
    tools += [
        kernels.image(f"{aws_old}-aws", aws_old),
        Package("linux-image-aws", aws_old, f"linux-image-{aws_old}-aws"),
    ]
    old = [*_driver(system, OLD_DRIVER), *_prebuilt(system, OLD_DRIVER, SHIPPED, "")]
    if system.version == "24.04":
        old += ubuntu_driver.packages(_version(system, FROZEN_DRIVER))
        old += _prebuilt(system, FROZEN_DRIVER, SHIPPED, "")
    suite(system.codename, tools, old)

    main = [_meta(system, kind, NEWEST) for kind in ("image", "headers")]
    main += [
        kernels.image(f"{aws_new}-aws", aws_new),
        kernels.headers(f"{aws_new}-aws", aws_new),
        Package("linux-image-aws", aws_new, f"linux-image-{aws_new}-aws"),
    ]
    restricted = list(_retired(system))
    for abi in (SHIPPED, NEWEST):
        name, version = release(system, abi), _kernel_version(system, abi)
        main += [*_kernel(system, abi), kernels.headers(name, version)]
    for driver in DRIVERS:
        restricted += _driver(system, driver)
        for abi in (SHIPPED, NEWEST):
            restricted += _prebuilt(system, driver, abi, "+1")
    suite(f"{system.codename}-updates", main, restricted)
    suite(f"{system.codename}-security", [], [])


def _kernel_version(system: System, abi: int) -> str:
    return f"{system.kernel_series}-{abi}.{abi + 1}"


def _meta(system: System, kind: str, abi: int) -> Package:
    depends = f"linux-{kind}-{release(system, abi)}"
    if kind == "image":
        depends += f", linux-modules-extra-{release(system, abi)}"
    return Package(f"linux-{kind}-generic", _kernel_version(system, abi), depends)


def _kernel(system: System, abi: int) -> list[Package]:
    name, version = release(system, abi), _kernel_version(system, abi)
    return [kernels.image(name, version, with_extra=False), kernels.modules_extra(name, version)]


def _version(system: System, driver: str) -> str:
    return f"{driver}-0ubuntu0.{system.version}.1"


def _driver(system: System, driver: str) -> list[Package]:
    version = _version(system, driver)
    return [*ubuntu_driver.packages(version), *ubuntu_driver.fabric(version)]


def _prebuilt(system: System, driver: str, abi: int, respin: str) -> Iterator[Package]:
    kernel, version = release(system, abi), _kernel_version(system, abi) + respin
    common = ubuntu_driver.bounded(
        f"nvidia-kernel-common-{ubuntu_driver.series_of(driver)}", driver
    )
    for suffix in ("", "-open"):
        series = ubuntu_driver.series_of(driver) + suffix
        folder = f"/usr/lib/modules/{kernel}/kernel/nvidia-{series}"
        depmod = f"depmod {kernel} 2>/dev/null || true"
        yield Package(
            f"linux-modules-nvidia-{series}-{kernel}",
            version,
            f"linux-image-{kernel}, {common}",
            payloads.modules(folder, driver, bool(suffix)),
            {"postinst": depmod, "postrm": depmod},
        )
        if abi == NEWEST:
            yield Package(
                f"linux-modules-nvidia-{series}-generic",
                version,
                f"linux-modules-nvidia-{series}-{kernel} (= {version}), {common}",
                provides=f"nvidia-dkms-{series} (= {_version(system, driver)}), "
                "nvidia-prebuilt-kernel",
            )


def _retired(system: System) -> Iterator[Package]:
    for last, successor in RETIRED.items():
        # From 26.04 on, the transitional packages are built with their successor.
        is_rebuilt = system.major >= 26
        version = (
            _version(system, successor) if is_rebuilt else f"{last}-0ubuntu1.{system.version}.2"
        )
        if successor in DRIVERS or not is_rebuilt:
            yield from ubuntu_driver.transitional(last[:3], version, successor)
