"""driver.options, driver.extras and peer_memory together, so that they share their reboots.

tests/cases has the decisions.
"""

import pytest

from tests.nodes.fleet import until

OUR_FILE = "/etc/modprobe.d/zz-provisioner-nvidia.conf"
PARAMS = "cat /proc/driver/nvidia/params"
PEERMEM_UNIT = "provisioner-nvidia-peermem.service"
SPEC = "/etc/cdi/nvidia.yaml"
OPTIONS = {
    "NVreg_RestrictProfilingToAdminUsers": 0,
    "NVreg_RegistryDwords": "RmA=1;RmB=0x2",
    "NVreg_ImexChannelCount": "0x100",
    "NVreg_RmNvlinkBandwidth": "HALF",
}
SHOWN = {"RmProfilingAdminOnly: 0", 'RegistryDwords: "RmA=1;RmB=0x2"', "ImexChannelCount: 256"}


def reboots(result):
    return result.done().count("reboot")


def has_peermem(fleet):
    return fleet.sh("ls /sys/module | grep -c nvidia_peermem", check=False) == "1"


def test_a_bare_node_gets_them_in_one_reboot_and_keeps_them_until_they_are_removed(boot):
    fleet = boot()
    # The initramfs loads the module, and a file of the site's has another value.
    fleet.write("/etc/initramfs-tools/modules", "nvidia\n")
    fleet.write("/etc/modprobe.d/site.conf", "options nvidia NVreg_ImexChannelCount=64\n")
    fleet.sh("dpkg -i $(find /srv/mirror/ofed -name '*.deb')")
    driver = {"modules": "dkms", "options": OPTIONS, "extras": ["graphics", "video"]}
    fleet.configure(driver=driver, peer_memory=True)
    result = fleet.apply()
    assert reboots(result) == 1
    assert result.finding("driver_options.unverified")["observed"] == "NVreg_RmNvlinkBandwidth"
    assert set(fleet.sh(PARAMS).splitlines()) >= SHOWN
    assert "libnvidia-gl-580-server" in fleet.holds()
    assert has_peermem(fleet)
    fleet.sh("systemctl stop openibd")
    assert not has_peermem(fleet)
    fleet.sh("systemctl start openibd")
    until(lambda: has_peermem(fleet), 60)

    # A boot without any of the three.
    fleet.sh(
        f"rm {OUR_FILE}; update-initramfs -u; systemctl disable {PEERMEM_UNIT}; "
        "dpkg --remove --force-hold libnvidia-gl-580-server; mkdir -p /etc/cdi; "
        f"nvidia-ctk cdi generate --output={SPEC}"
    )
    fleet.reboot()
    assert "ImexChannelCount: 64" in fleet.sh(PARAMS)
    result = fleet.apply(4, allow="safe")
    assert "driver_options.pending" in result.ids()
    assert has_peermem(fleet) and "libEGL_nvidia" in fleet.sh(f"cat {SPEC}")
    fleet.reboot()
    assert set(fleet.sh(PARAMS).splitlines()) >= SHOWN
    assert has_peermem(fleet)

    fleet.configure(driver={"modules": "dkms"})
    assert reboots(fleet.apply()) == 1
    assert {"RmProfilingAdminOnly: 1", "ImexChannelCount: 64"} <= {*fleet.sh(PARAMS).splitlines()}
    libraries = fleet.sh("ldconfig -p")
    assert "libEGL_nvidia" not in libraries + fleet.sh(f"cat {SPEC}")
    assert "libnvidia-encode" in libraries
    assert not has_peermem(fleet)
    assert "provisioner-nvidia" not in fleet.sh("ls /etc/modprobe.d /etc/systemd/system/*.wants")


@pytest.mark.slow
def test_options_and_extras_on_dnf_follow_a_change_of_branch(boot_converged):
    fleet = boot_converged("rocky-9.6")
    driver = {"options": OPTIONS, "extras": ["graphics", "video"]}
    fleet.configure(driver=driver)
    assert reboots(fleet.apply()) == 1
    assert set(fleet.sh(PARAMS).splitlines()) >= SHOWN
    assert "nvidia-driver-libs" in fleet.sh("dnf -q versionlock list")

    fleet.configure(driver={**driver, "version": "595"})
    assert reboots(fleet.apply()) == 1
    assert "595.91.07" in fleet.sh("rpm -q nvidia-driver-libs")

    fleet.configure(driver={"options": OPTIONS, "version": "595"})
    fleet.apply(allow="safe")
    assert "nvidia-driver-libs" not in fleet.sh("rpm -qa")
