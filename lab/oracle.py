"""Stand-ins for Oracle Linux's repositories. A node boots UEK, and has Red Hat's kernel too."""

from dataclasses import replace
from pathlib import Path

from lab import enterprise, payloads
from lab.debs import Package
from lab.rpms import ARCH, write_repository
from lab.systems import System

NEWER_UEK = "6.12.0-103.40.4.4.el9uek"
COMPATIBLE, NEWER_COMPATIBLE = "5.14.0-570.17.1.0.1.el9_6", "5.14.0-570.58.1.0.1.el9_6"
_TOOLSET = "/opt/rh/gcc-toolset-14"
# Each repository's id, and whether it is enabled.
_REPOSITORIES = {
    "ol9_baseos_latest": True,
    "ol9_appstream": True,
    "ol9_UEKR8": True,
    "ol9_codeready_builder": False,
}


def _uek(version: str) -> list[Package]:
    core = f"kernel-uek-core (= {version})"
    netfilter = "kernel-uek-modules-extra-netfilter"
    return [
        Package(
            "kernel-uek", version, f"{core}, {netfilter} (= {version})", provides=enterprise.KERNEL
        ),
        enterprise.image("kernel-uek-core", version),
        Package(netfilter, version, core, provides=enterprise.KERNEL_MODULES),
    ]


def _uek_devel(version: str) -> Package:
    devel = enterprise.devel("kernel-uek-devel", version)
    compiler = 'CONFIG_CC_VERSION_TEXT="gcc (GCC) 14.2.1 20250110 (Red Hat 14.2.1-7)"\n'
    files = {**devel.files, f"/usr/lib/modules/{version}.{ARCH}/build/.config": compiler}
    return replace(devel, files=files, depends="gcc-toolset-14-gcc")


def _release(system: System) -> Package:
    default = "UPDATEDEFAULT=yes\nDEFAULTKERNEL=kernel-uek-core\n"
    settings: payloads.Files = {"/etc/sysconfig/kernel": default}
    return replace(enterprise.release("oraclelinux-release", system.version), files=settings)


def shipped(system: System) -> list[Package]:
    base = [_release(system), enterprise.libc(system.version)]
    return [*base, *_uek(system.kernel_series), *enterprise.red_hat_kernel(COMPATIBLE)]


def write_distribution(system: System, root: Path) -> None:
    toolset: payloads.Files = {
        f"{_TOOLSET}/enable": f"export PATH={_TOOLSET}/root/usr/bin${{PATH:+:${{PATH}}}}\n",
        f"{_TOOLSET}/root/usr/bin/gcc": "#!/bin/sh\necho 14\n",
    }
    applications = [
        *enterprise.compilers(system.version),
        Package("gcc-toolset-14-gcc", "14.2.1-7.el9", files=toolset),
        Package("gcc-toolset-14-gcc-c++", "14.2.1-7.el9", "gcc-toolset-14-gcc"),
        Package("kernel-headers", NEWER_COMPATIBLE),
    ]
    for version in (COMPATIBLE, NEWER_COMPATIBLE):
        matched = f"kernel-devel (= {version}), kernel-core (= {version})"
        applications.append(enterprise.devel("kernel-devel", version))
        applications.append(Package("kernel-devel-matched", version, matched))
    contents = {
        "ol9_baseos_latest": [*enterprise.tools(), *enterprise.red_hat_kernel(NEWER_COMPATIBLE)],
        "ol9_appstream": applications,
        "ol9_UEKR8": [_uek_devel(system.kernel_series), *_uek(NEWER_UEK), _uek_devel(NEWER_UEK)],
        "ol9_codeready_builder": [Package("elfutils-libelf-devel", f"0.1-{system.version}")],
    }
    for id, packages in contents.items():
        write_repository(root / "oracle" / id, "archive", packages)
    needs = "gcc, elfutils-libelf-devel, (kernel-devel-matched if kernel-core)"
    dkms = enterprise.dkms("3.4.1-1.el9", needs)
    write_repository(root / f"epel/9/Everything/{ARCH}", "vendor", [dkms])


def repository_file(system: System, mirror: str) -> tuple[str, str]:
    return "oracle-linux-ol9.repo", "\n".join(
        enterprise.section(id, f"{mirror}/oracle/{id}", enabled)
        for id, enabled in _REPOSITORIES.items()
    )
