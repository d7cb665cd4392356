"""The stand-in packages that all systems with dnf have in common."""

from dataclasses import replace

from lab import kernels, payloads
from lab.debs import Package
from lab.rpms import ARCH

# dnf installs the versions of a package that provides one of these side by side.
KERNEL, KERNEL_MODULES = "installonlypkg(kernel)", "installonlypkg(kernel-module)"


def release(name: str, minor: str) -> Package:
    major = minor.partition(".")[0]
    provides = f"system-release, system-release(releasever) = {major}, /bin/sh"
    return Package(name, f"{minor}-1.el{major}", provides=provides)


def libc(minor: str) -> Package:
    return Package("lab-libc", f"2.34-{minor}")


def _kernel_release(version: str) -> str:
    return f"{version.rpartition(':')[2]}.{ARCH}"


def image(name: str, version: str) -> Package:
    """The package that holds a kernel."""
    kernel = _kernel_release(version)
    after = f"depmod {kernel} 2>/dev/null\n{kernels.dkms(kernel)}\ndracut --force --kver {kernel}"
    files = kernels.image(kernel, version).files
    return Package(name, version, "", files, {"postinst": after}, KERNEL)


def devel(name: str, version: str) -> Package:
    return replace(kernels.headers(_kernel_release(version), version), name=name, provides=KERNEL)


def red_hat_kernel(version: str) -> list[Package]:
    core = f"kernel-core (= {version})"
    return [
        Package("kernel", version, f"{core}, kernel-modules (= {version})"),
        image("kernel-core", version),
        Package("kernel-modules", version, core, provides=KERNEL_MODULES),
    ]


def tools() -> list[Package]:
    settings: payloads.Files = {
        "/etc/dnf/plugins/versionlock.conf": (
            "[main]\nenabled = 1\nlocklist = /etc/dnf/plugins/versionlock.list\n"
        ),
        "/etc/dnf/plugins/versionlock.list": "",
    }
    restore = {"postinst": "cp /opt/lab/versionlock.py /usr/lib/python3/dist-packages/dnf-plugins"}
    return [
        Package("python3-dnf-plugin-versionlock", "4.3.0-1", files=settings, scripts=restore),
        Package("mokutil", "2:0.6.0-4", files=payloads.MOKUTIL),
        Package("infiniband-diags", "54.0-1", files=payloads.IBSTAT),
    ]


def compilers(minor: str) -> list[Package]:
    gcc: payloads.Files = {"/usr/bin/gcc": "#!/bin/sh\necho 11\n"}
    return [
        Package("gcc", f"11.5.0-{minor}", f"lab-libc (= 2.34-{minor}), kernel-headers", gcc),
        Package("gcc-c++", f"11.5.0-{minor}", f"gcc (= 11.5.0-{minor})"),
    ]


def dkms(version: str, needs: str) -> Package:
    return Package("dkms", version, needs, payloads.program("/usr/sbin/dkms", "dkms.py"))


def section(id: str, folder: str, enabled: bool = True) -> str:
    """One repository in the file that an image comes with."""
    return (
        f"[{id}]\nname={id}\nbaseurl=file://{folder}/\nenabled={int(enabled)}\ngpgcheck=1\n"
        "gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-lab\n"
    )
