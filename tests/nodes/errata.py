"""What has come out since the lab's mirror was made, as one more repository on each node."""

from dataclasses import replace

from lab import debs, kernels, redhat, rpms, ubuntu, ubuntu_driver
from lab.debs import Package
from lab.systems import SYSTEMS

DRIVER = "580.200.01"
RHEL_KERNEL = "5.14.0-687.9.1.el9_8"
_FOLDER = "/opt/errata"


def for_ubuntu(fleet, folder):
    """A driver for the mirror's newest kernel, and the next version of two installed packages."""
    system = SYSTEMS["ubuntu-24.04"]
    packages = [
        *ubuntu_driver.packages(f"{DRIVER}-0ubuntu0.24.04.1"),
        *ubuntu._prebuilt(system, DRIVER, ubuntu.NEWEST, "+2"),
        Package(
            "ocl-icd-libopencl1", "2.3.2-2", scripts={"postinst": "touch /run/reboot-required"}
        ),
        Package("site-agent", "2-1"),
    ]
    debs.write_suite(folder, "Ubuntu", "errata", {"main": debs.publish(folder, packages)})
    source = f"deb [trusted=yes] file:{_FOLDER} errata main\n"
    _add(fleet, folder, "/etc/apt/sources.list.d/errata.list", source)


def for_rhel(fleet, folder):
    """A kernel, a driver, and the next version of two installed packages."""
    system = replace(SYSTEMS["rhel-9.8"], kernel_series=RHEL_KERNEL)
    headers = kernels.headers(f"{RHEL_KERNEL}.{rpms.ARCH}", RHEL_KERNEL)
    packages = [
        *(each for each in redhat.shipped(system) if each.name.startswith("kernel")),
        replace(headers, name="kernel-devel", provides="installonlypkg(kernel)"),
        Package("kernel-headers", RHEL_KERNEL),
        *redhat._driver(system, DRIVER),
        Package("elfutils-libelf-devel", "0.2-9.8"),
        Package("site-agent", "2-1"),
    ]
    rpms.write_repository(folder, "archive", packages)
    source = f"[errata]\nbaseurl=file://{_FOLDER}\ngpgcheck=0\n"
    _add(fleet, folder, "/etc/yum.repos.d/errata.repo", source)


def _add(fleet, folder, path, source):
    for name in fleet.lab.addresses:
        fleet.copy(folder, _FOLDER, name)
        fleet.sh(f"chmod -R a+rX {_FOLDER}", name)
        fleet.write(path, source, name)
