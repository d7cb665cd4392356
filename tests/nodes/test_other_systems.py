"""AlmaLinux, Oracle Linux and Amazon Linux, with real dnf, rpm and versionlock."""

import pytest

from lab import amazon, oracle, payloads, redhat, rpms, vendor
from lab.debs import Package
from lab.rpms import ARCH
from lab.systems import SYSTEMS

LOCK_LIST = "/etc/dnf/plugins/versionlock.list"
RUNNING = "cat /proc/sys/kernel/osrelease"
DRIVER = "580.178.04"
AMAZON_PARTS = {
    f"kernel6.12{kind}"
    for kind in ("", "-devel", "-headers", "-tools", "-modules-extra", "-modules-extra-common")
}


def versions(fleet, package):
    return sorted(fleet.sh(f"rpm -q --qf '%{{VERSION}}-%{{RELEASE}} ' {package}").split())


def locked(fleet, release):
    """The packages that are locked at this kernel's version."""
    lines = fleet.sh(f"cat {LOCK_LIST}").split()
    return {line.rpartition(":")[0][:-2] for line in lines if line.endswith(f":{release}.*")}


def test_oracle_linux_builds_for_uek_with_its_compiler_also_in_an_update(boot):
    fleet, shipped = boot("oracle-9.6"), SYSTEMS["oracle-9.6"].kernel_series
    assert fleet.apply().done().count("reboot") == 1
    assert fleet.sh(RUNNING) == f"{shipped}.{ARCH}"
    assert fleet.smi("driver_version") == [DRIVER] * 4
    parts = {f"kernel-uek{part}" for part in ("", "-core", "-devel", "-modules-extra-netfilter")}
    assert locked(fleet, shipped) == parts
    assert "kernel" not in fleet.sh("dnf --assumeno --nobest upgrade 2>/dev/null || true")

    # Without our file, the new kernel would get no module.
    fleet.sh("rm /etc/dkms/framework.conf.d/provisioner-compiler.conf")
    result = fleet.apply(0, "--update", "kernel")
    assert result.done().count("reboot") == 1
    changes = " ".join(change["summary"] for change in result.node()["changes"])
    assert "the kernel's own compiler" in changes and "module for kernel" not in changes
    assert fleet.sh(RUNNING) == f"{oracle.NEWER_UEK}.{ARCH}"
    assert fleet.smi("driver_version") == [DRIVER] * 4
    assert (locked(fleet, oracle.NEWER_UEK), locked(fleet, shipped)) == (parts, set())
    # EPEL's dkms has asked for the headers of Red Hat's kernel, and brought no new one.
    assert versions(fleet, "kernel-core kernel-devel-matched") == [oracle.COMPATIBLE] * 2
    assert fleet.check(0).ids() == []


@pytest.mark.slow
def test_oracle_linux_is_judged_by_the_kernel_that_boots_next(boot_converged):
    fleet = boot_converged("oracle-9.6")
    shipped = SYSTEMS["oracle-9.6"].kernel_series
    fleet.apply(0, "--update", "system")
    assert versions(fleet, "kernel-core kernel-uek-core") == [oracle.COMPATIBLE, shipped]

    # Someone takes UEK out of the boot menu, and Red Hat's kernel has lost its module.
    fleet.sh(f"rm /boot/vmlinuz-*uek* /lib/modules/{oracle.COMPATIBLE}.{ARCH}/extra/*")
    fleet.sh(f"depmod {oracle.COMPATIBLE}.{ARCH}")
    assert "driver.next_boot" in fleet.check(3).ids()
    fleet.apply(allow="safe")
    assert "kernel-core" in locked(fleet, oracle.COMPATIBLE)
    assert "kernel-uek-core" in locked(fleet, shipped)
    fleet.reboot()
    assert fleet.sh(RUNNING) == f"{oracle.COMPATIBLE}.{ARCH}"
    assert fleet.smi("driver_version") == [DRIVER] * 4


def test_amazon_linux_gets_the_packages_of_its_own_line_of_kernels(boot):
    fleet, shipped = boot("amazon-2023"), SYSTEMS["amazon-2023"].kernel_series
    fleet.apply()
    assert fleet.smi("driver_version") == [DRIVER] * 4
    assert locked(fleet, shipped) == AMAZON_PARTS
    assert "stream=580-open" in fleet.sh("cat /etc/dnf/modules.d/nvidia-driver.module")


@pytest.mark.slow
def test_amazon_linux_is_updated_within_its_line_once_its_release_is_unlocked(boot_converged):
    fleet, shipped = boot_converged("amazon-2023"), SYSTEMS["amazon-2023"].kernel_series
    fleet.sh(f"echo latest > /etc/dnf/vars/releasever; sed -i /nvidia/d {LOCK_LIST}")
    assert fleet.apply(0, "--update", "kernel").done().count("reboot") == 1
    assert fleet.sh(RUNNING) == f"{amazon.NEWER_KERNEL}.{ARCH}"
    assert fleet.smi("driver_version") == [DRIVER] * 4
    assert (locked(fleet, amazon.NEWER_KERNEL), locked(fleet, shipped)) == (AMAZON_PARTS, set())
    assert "nvidia-driver-cuda" in fleet.sh(f"cat {LOCK_LIST}")
    assert fleet.sh("rpm -qa 'kernel*' | grep -v ^kernel6.12 || true") == ""
    assert fleet.check(0).ids() == []


@pytest.mark.slow
def test_amazons_own_nvidia_repository_needs_no_streams(boot, tmp_path):
    fleet = boot("amazon-2023")
    packages = list(redhat._driver(SYSTEMS["amazon-2023"], DRIVER))
    folder = f"amzn2023/{vendor.MACHINE}"
    rpms.write_repository(tmp_path / "nvidia" / folder, "archive", packages)
    fleet.copy(tmp_path / "nvidia", "/opt/nvidia")
    source = f"[amazonlinux-nvidia]\nbaseurl=file:///opt/nvidia/{folder}\ngpgcheck=0\n"
    fleet.write("/etc/yum.repos.d/amazonlinux-nvidia.repo", source)
    fleet.configure(repositories={"cuda": {"url": "file:/opt/nvidia"}})

    fleet.apply()
    assert fleet.smi("driver_version") == [DRIVER] * 4
    assert "cuda" not in fleet.sh("ls /etc/yum.repos.d")
    assert fleet.sh("ls /etc/dnf/modules.d") == ""
    result = fleet.apply(3, "--update", "kernel")
    assert "/etc/dnf/vars/releasever" in result.finding("updates.unavailable")["summary"]


@pytest.mark.slow
def test_almalinux_takes_its_kernel_from_its_own_vault(boot):
    fleet = boot("almalinux-9.6")
    fleet.apply()
    assert fleet.sh(RUNNING) == f"{redhat.VAULT_KERNEL}.{ARCH}"
    vault = fleet.sh("cat /etc/yum.repos.d/provisioner-almalinux_vault.repo")
    assert "RPM-GPG-KEY-AlmaLinux-9" in vault
    assert fleet.sh("rpm -q --qf '%{RELEASE} ' lab-libc gcc-c++") == "9.6 9.6"
    fleet.reboot()
    assert fleet.check(0).ids() == []

    fleet.sh(f"rm /lib/modules/{redhat.VAULT_KERNEL}.{ARCH}/extra/nvidia.ko; depmod $({RUNNING})")
    assert fleet.check(3).ids() == ["driver.next_boot"]
    assert "reboot" not in fleet.apply(allow="safe").done()
    fleet.reboot()
    assert fleet.smi("driver_version") == [DRIVER] * 4


@pytest.mark.slow
def test_almalinuxs_own_module_is_kept_and_gets_no_second_one(boot, tmp_path):
    fleet, system = boot("almalinux-9.6"), SYSTEMS["almalinux-9.6"]
    kernel, version = f"{system.kernel_series}.{ARCH}", f"3:{DRIVER}-1.el9"
    modules = payloads.modules(f"/usr/lib/modules/{kernel}/extra/nvidia", DRIVER, True)
    packages = [
        *(each for each in redhat._driver(system, DRIVER) if "dkms" not in each.name),
        Package("kmod-nvidia-open", version, "", modules, {"postinst": f"depmod {kernel}"}),
        Package(
            "nvidia-open-kmod", version, "kmod-nvidia-open", provides=f"nvidia-kmod = {version}"
        ),
    ]
    for package in packages:
        if package.name not in ("nvidia-fabricmanager", "nvidia-imex"):
            rpms.build(package, tmp_path / "driver")
    fleet.copy(tmp_path / "driver", "/opt/driver")
    fleet.sh(f"rpm -i /opt/driver/*.rpm; dracut --force --kver {kernel}")
    fleet.reboot()
    drivers = "rpm -qa '*nvidia*' dkms | grep -v container | sort"
    before = fleet.sh(drivers)

    assert "reboot" not in fleet.apply().done()
    assert "nvidia-open-kmod" in fleet.sh(f"cat {LOCK_LIST}")
    fleet.configure(driver={"version": "595"})
    assert "packages.distro_kmod" in fleet.apply(3).ids()
    assert (fleet.sh(drivers), fleet.smi("driver_version")) == (before, [DRIVER] * 4)
