"""The lines of kernels that systems with dnf have, and how each names its packages.

A node follows the line of the kernel that it boots next. No update takes it to another line.
"""

import re
from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class KernelLine:
    package: str  # the kernel's own, with which the names of its parts start
    releases: str  # a pattern for its releases, as `uname -r` has them
    # The upstream version that it stays on. Without one, it has a build for each minor release.
    series: str = ""
    suffix: str = ""  # of its releases, which the names of its packages leave out
    former_package: str = ""  # with which -devel and -headers started in its first releases
    # The headers for programs that come with each release. DKMS itself needs only -devel.
    headers: str = ""
    followers: tuple[str, ...] = ()  # further packages with its version, one version at a time
    extra_modules: str = "modules"  # the part with the modules that a small image leaves out
    driver_needs_extra_modules: bool = False
    toolset: str = ""  # the Software Collection that compiled it, if the system's gcc did not

    @property
    def name(self) -> str:
        return f"{self.package} {self.series}".strip()

    @property
    def prefixes(self) -> list[str]:
        """How the name of its -devel package may start, the best first."""
        return [prefix for prefix in (self.package, self.former_package) if prefix]

    def has(self, release: str) -> bool:
        return bool(re.fullmatch(self.releases, release))

    def part(self, kind: str, release: str, prefix: str = "") -> str:
        """A package of one release, such as `kernel-uek-devel-6.12.0-100.28.2.2.el9uek.x86_64`."""
        return f"{prefix or self.package}-{kind}-{release.removesuffix(self.suffix)}"


_MACHINE = r"\.(x86_64|aarch64)"

RED_HAT = KernelLine(
    package="kernel",
    releases=r".*(?<!\+64k)",
    headers="kernel-headers",
    followers=("kernel-tools", "kernel-tools-libs"),
)
RED_HAT_64K = replace(RED_HAT, package="kernel-64k", releases=r".*\+64k", suffix="+64k")
# Red Hat's kernel as others rebuild it. That is not UEK, nor AlmaLinux's build for x86_64_v2.
REBUILT = replace(RED_HAT, releases=rf".*\.el\d+(_\d+)?(\.\w+)*{_MACHINE}")


def uek(series: str, toolset: str = "") -> KernelLine:
    """Oracle's own kernel. The `kernel-headers` beside it has the version of Red Hat's."""
    return KernelLine(
        package="kernel-uek",
        releases=rf"{re.escape(series)}\..*\.el\d+uek{_MACHINE}",
        series=series,
        followers=("kernel-uek-tools",),
        toolset=toolset,
    )


def amazon(series: str, package: str, former_package: str = "") -> KernelLine:
    return KernelLine(
        package=package,
        releases=rf"{re.escape(series)}\..*\.amzn\d+{_MACHINE}",
        series=series,
        former_package=former_package,
        headers=f"{package}-headers",
        followers=(f"{package}-tools", f"{package}-modules-extra-common"),
        extra_modules="modules-extra",
        driver_needs_extra_modules=True,
    )
