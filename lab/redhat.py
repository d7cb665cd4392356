"""Stand-ins for the repositories of RHEL, Rocky and EPEL, and for NVIDIA's RPMs."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from lab import dcgm, imex, kernels, payloads, vendor
from lab.debs import Package
from lab.rpms import ARCH, write_repository
from lab.systems import System
from lab.ubuntu_driver import dkms_scripts

DRIVERS = ("580.178.04", "595.91.07")
# Rocky 9.6 is superseded: its vault lacks the kernel that nodes start on, and /pub has moved on.
VAULT_KERNEL, CURRENT_KERNEL = "5.14.0-570.58.1.el9_6", "5.14.0-687.5.1.el9_8"


def _release(system: System, minor: str) -> Package:
    major = system.major
    return Package(
        f"{system.id}-release",
        f"{minor}-1.el{major}",
        provides=f"system-release, system-release(releasever) = {major}, /bin/sh",
    )


def _kernel(version: str) -> list[Package]:
    release = f"{version}.{ARCH}"
    image = kernels.image(release, version)
    after = (
        f"depmod {release} 2>/dev/null\n{kernels.dkms(release)}\ndracut --force --kver {release}"
    )
    return [
        Package("kernel", version, f"kernel-core (= {version}), kernel-modules (= {version})"),
        Package(
            "kernel-core", version, "", image.files, {"postinst": after}, "installonlypkg(kernel)"
        ),
        Package(
            "kernel-modules",
            version,
            f"kernel-core (= {version})",
            provides="installonlypkg(kernel-module)",
        ),
    ]


def shipped(system: System) -> list[Package]:
    glibc = Package("lab-libc", f"2.34-{system.version}")
    return [_release(system, system.version), glibc, *_kernel(system.kernel_series)]


def _write_distribution(system: System, folder: Path, minor: str, kernel: str) -> None:
    plugin = Package(
        "python3-dnf-plugin-versionlock",
        "4.3.0-1",
        files={
            "/etc/dnf/plugins/versionlock.conf": (
                "[main]\nenabled = 1\nlocklist = /etc/dnf/plugins/versionlock.list\n"
            ),
            "/etc/dnf/plugins/versionlock.list": "",
        },
        scripts={
            "postinst": "cp /opt/lab/versionlock.py /usr/lib/python3/dist-packages/dnf-plugins"
        },
    )
    base = [_release(system, minor), Package("lab-libc", f"2.34-{minor}"), plugin, *_kernel(kernel)]
    base.append(Package("mokutil", "2:0.6.0-4", files=payloads.MOKUTIL))
    base.append(Package("infiniband-diags", "54.0-1", files=payloads.IBSTAT))
    headers = kernels.headers(f"{kernel}.{ARCH}", kernel)
    gcc: payloads.Files = {"/usr/bin/gcc": "#!/bin/sh\n"}
    apps = [
        Package(
            "kernel-devel", kernel, "", headers.files, headers.scripts, "installonlypkg(kernel)"
        ),
        Package("kernel-headers", kernel),
        Package("gcc", f"11.5.0-{minor}", f"lab-libc (= 2.34-{minor}), kernel-headers", gcc),
        Package("gcc-c++", f"11.5.0-{minor}", f"gcc (= 11.5.0-{minor})"),
    ]
    write_repository(folder / f"BaseOS/{ARCH}/os", "archive", base)
    write_repository(folder / f"AppStream/{ARCH}/os", "archive", apps)
    write_repository(
        folder / f"CRB/{ARCH}/os", "archive", [Package("elfutils-libelf-devel", f"0.1-{minor}")]
    )


def _driver(system: System, driver: str) -> Iterator[Package]:
    version = f"3:{driver}-1.el{system.major}"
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


def write_repositories(system: System, root: Path) -> None:
    if system.id == "rocky":
        _write_distribution(system, root / "vault" / system.version, system.version, VAULT_KERNEL)
        _write_distribution(system, root / "pub", "9.8", CURRENT_KERNEL)
    else:
        _write_distribution(system, root / "cdn", system.version, system.kernel_series)
        shutil.copytree(root / "cdn", root / "rhui", copy_function=os.link)
    dkms = Package(
        "dkms",
        "3.2.2-1",
        "gcc, elfutils-libelf-devel",
        payloads.program("/usr/sbin/dkms", "dkms.py"),
    )
    # From 10 on, released systems have a folder of their own.
    epel = f"{system.major}z" if system.major >= 10 else system.major
    write_repository(root / f"epel/{epel}/Everything/{ARCH}", "vendor", [dkms])
    write_repository(root / f"toolkit/stable/rpm/{ARCH}", "vendor", vendor.toolkits())
    drivers = [package for driver in DRIVERS for package in _driver(system, driver)]
    drivers += [vendor.NVLSM, *dcgm.packages()]
    folder = root / f"cuda/rhel{system.major}/{vendor.MACHINE}"
    write_repository(folder, "vendor", drivers, _streams(system) if system.major < 10 else "")


def repository_file(system: System, mirror: str) -> tuple[str, str]:
    """The name and text of the file that the image comes with."""
    if system.id == "rocky":
        name, folder, ids = "rocky.repo", "pub", ["baseos", "appstream", "crb"]
    else:
        name, folder = "redhat-rhui.repo", "rhui"
        ids = [f"rhel-{system.major}-{part}-rhui-rpms" for part in ("baseos", "appstream")]
        ids.append(f"codeready-builder-for-rhel-{system.major}-rhui-rpms")
    return name, "\n".join(
        f"[{id}]\nname={id}\nbaseurl=file://{mirror}/{folder}/{part}/$basearch/os/\n"
        f"enabled={int(part != 'CRB')}\ngpgcheck=1\ngpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-lab\n"
        for id, part in zip(ids, ("BaseOS", "AppStream", "CRB"), strict=True)
    )
