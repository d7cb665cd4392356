"""A stand-in for Ubuntu's archive, with its package names and dependencies."""

from collections.abc import Iterator
from pathlib import Path

from lab import kernels, payloads
from lab.debs import Package, publish, write_suite
from lab.systems import System

# Kernel ABIs. The archive has dropped the headers and modules of the oldest; nodes start on
# the middle one; the metapackages lead to the newest.
ABANDONED, SHIPPED, NEWEST = 31, 90, 94
OLD_DRIVER, DRIVERS = "580.95.05", ("580.178.04", "595.91.07")


def release(system: System, abi: int) -> str:
    return f"{system.kernel_series}-{abi}-generic"


def shipped_kernel(system: System) -> list[Package]:
    return [
        kernels.image(release(system, SHIPPED), _kernel_version(system, SHIPPED)),
        _meta(system, "image", SHIPPED),
    ]


def write_archive(system: System, root: Path) -> None:
    def suite(name: str, main: list[Package], closed: list[Package]) -> None:
        multiverse = [package for package in closed if "fabricmanager" in package.name]
        restricted = [package for package in closed if package not in multiverse]
        parts = {"main": main, "restricted": restricted, "universe": [], "multiverse": multiverse}
        write_suite(root, "Ubuntu", name, {part: publish(root, p) for part, p in parts.items()})

    tools = [
        Package("gcc", "4:13.2.0-7ubuntu1", files={"/usr/bin/gcc": "#!/bin/sh\n"}),
        Package("dkms", "3.0.11-1ubuntu13", "gcc", payloads.program("/usr/sbin/dkms", "dkms.py")),
        Package("mokutil", "0.6.0-2build3", files=payloads.MOKUTIL),
        Package("infiniband-diags", "50.0-2build2", files=payloads.IBSTAT),
        kernels.image(release(system, ABANDONED), _kernel_version(system, ABANDONED)),
    ]
    aws_old, aws_new = (f"{system.kernel_series}-{abi}" for abi in (1018, 1062))
    tools += [
        kernels.image(f"{aws_old}-aws", aws_old),
        Package("linux-image-aws", aws_old, f"linux-image-{aws_old}-aws"),
    ]
    old = [*_driver(system, OLD_DRIVER), *_prebuilt(system, OLD_DRIVER, SHIPPED, "")]
    suite(system.codename, tools, old)

    main = [_meta(system, kind, NEWEST) for kind in ("image", "headers")]
    main += [
        kernels.image(f"{aws_new}-aws", aws_new),
        kernels.headers(f"{aws_new}-aws", aws_new),
        Package("linux-image-aws", aws_new, f"linux-image-{aws_new}-aws"),
    ]
    restricted = list(_retired(system, "570.211.01", "580"))
    for abi in (SHIPPED, NEWEST):
        name, version = release(system, abi), _kernel_version(system, abi)
        main += [kernels.image(name, version), kernels.headers(name, version)]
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
    return Package(f"linux-{kind}-generic", _kernel_version(system, abi), depends)


def _series(driver: str) -> str:
    return f"{driver.split('.')[0]}-server"


def _common(driver: str) -> str:
    name = f"nvidia-kernel-common-{_series(driver)}"
    return f"{name} (<= {driver}-1), {name} (>= {driver})"


def dkms_scripts(driver: str) -> dict[str, str]:
    # Like the vendor's scripts, these report success even when the build fails.
    return {
        "postinst": f"dkms add nvidia/{driver} || true\nfor kernel in $(ls /lib/modules); do\n"
        'dkms autoinstall -k "$kernel" || true\ndone',
        "prerm": f"dkms remove nvidia/{driver} --all || true",
    }


def _driver(system: System, driver: str) -> Iterator[Package]:
    series, version = _series(driver), f"{driver}-0ubuntu0.{system.version}.1"
    token = f"nvidia-kernel-common-{series}-{driver}"
    firmware = f"nvidia-firmware-{series}-{driver}"
    compute = f"libnvidia-compute-{series} (= {version})"

    def part(stem: str, depends: str, files: payloads.Files | None = None) -> Package:
        return Package(f"{stem}-{series}", version, depends, files or {}, exclusive=stem)

    yield Package(firmware, version, files=payloads.firmware(driver))
    common = part("nvidia-kernel-common", firmware, payloads.BLACKLIST)
    common.provides, common.scripts = token, {"postinst": "update-initramfs -u"}
    yield common
    library = part("libnvidia-compute", token, payloads.library(driver))
    library.scripts = {"postinst": "ldconfig", "postrm": "ldconfig"}
    yield library
    yield part("libnvidia-cfg1", token)
    yield Package(
        f"nvidia-fabricmanager-{driver.split('.')[0]}",
        version,
        token,
        payloads.fabric_manager(driver),
        exclusive="nvidia-fabricmanager",
    )
    yield part("libnvidia-decode", compute)
    yield part("libnvidia-encode", f"libnvidia-decode-{series} (= {version})")
    yield part("nvidia-utils", token, payloads.program("/usr/bin/nvidia-smi", "nvidia_smi.py"))
    arguments = "--user nvidia-persistenced --no-persistence-mode --verbose"
    daemon = payloads.persistenced(arguments, installable=False)
    yield part("nvidia-compute-utils", f"libnvidia-compute-{series}", daemon)
    parts = ("nvidia-headless-no-dkms", "nvidia-dkms", "nvidia-utils", "libnvidia-encode")
    yield Package(f"nvidia-driver-{series}", version, ", ".join(f"{p}-{series}" for p in parts))
    for suffix in ("", "-open"):
        source = f"nvidia-kernel-source-{series}{suffix}"
        files = payloads.module_source(driver, bool(suffix))
        yield Package(source, version, files=files, exclusive="nvidia-kernel-source")
        yield Package(
            f"nvidia-dkms-{series}{suffix}",
            version,
            f"dkms, {source} (= {version}), {_common(driver)}",
            scripts=dkms_scripts(driver),
            exclusive="nvidia-dkms-kernel",
        )
        yield Package(
            f"nvidia-headless-no-dkms-{series}{suffix}",
            version,
            f"{_common(driver)}, {source} (= {version}), {compute}, "
            f"nvidia-compute-utils-{series} (= {version}), libnvidia-cfg1-{series} (= {version})",
        )


def _prebuilt(system: System, driver: str, abi: int, respin: str) -> Iterator[Package]:
    kernel, version = release(system, abi), _kernel_version(system, abi) + respin
    for suffix in ("", "-open"):
        series = _series(driver) + suffix
        folder = f"/usr/lib/modules/{kernel}/kernel/nvidia-{series}"
        depmod = f"depmod {kernel} 2>/dev/null || true"
        yield Package(
            f"linux-modules-nvidia-{series}-{kernel}",
            version,
            f"linux-image-{kernel}, {_common(driver)}",
            payloads.modules(folder, driver, bool(suffix)),
            {"postinst": depmod, "postrm": depmod},
        )
        if abi == NEWEST:
            yield Package(
                f"linux-modules-nvidia-{series}-generic",
                version,
                f"linux-modules-nvidia-{series}-{kernel} (= {version}), {_common(driver)}",
                provides=f"nvidia-dkms-{series} (= {driver}-1), nvidia-prebuilt-kernel",
            )


def _retired(system: System, driver: str, successor: str) -> Iterator[Package]:
    """A retired branch: its names remain, and only pull in the successor."""
    stems = ["nvidia-utils-{}", "libnvidia-compute-{}"]
    stems += [f"nvidia-{s}-{{}}{o}" for s in ("dkms", "headless-no-dkms") for o in ("", "-open")]
    for stem in stems:
        version = f"{driver}-0ubuntu1.{system.version}.2"
        yield Package(stem.format(_series(driver)), version, stem.format(f"{successor}-server"))
