"""A host driver on RHEL and Rocky, with real dnf, rpm and versionlock."""

from contextlib import ExitStack

import pytest
import yaml

from lab.redhat import CURRENT_KERNEL, VAULT_KERNEL
from tests.nodes.fleet import booted

LOCKS = "cat /etc/dnf/plugins/versionlock.list"
STREAM = "cat /etc/dnf/modules.d/nvidia-driver.module"


def test_one_inventory_converges_all_four_distributions(tmp_path):
    settings = {
        "ubuntu-24.04": {},
        "debian-13": {"driver": {"version": "595"}},
        "rhel-10.2": {},
        "rocky-9.6": {},
    }
    with ExitStack() as stack:
        fleets = {name: stack.enter_context(booted(tmp_path / name, name)) for name in settings}
        nodes = {}
        for name, fleet in fleets.items():
            text = fleet.inventory.read_text()
            for file in ("id_ed25519", "known_hosts", "vendor.asc", "activation_key"):
                text = text.replace(f": {file}", f": {fleet.folder / file}")
            own = yaml.safe_load(text)
            nodes[name] = own["defaults"] | own["nodes"]["gpu01"] | settings[name] | {"os": name}
        first = fleets["ubuntu-24.04"]
        first.inventory.write_text(
            yaml.safe_dump({"nodes": nodes, "rollout": {"max_unavailable": 4}})
        )
        result = first.apply()
        assert [result.node(name)["state"] for name in fleets] == ["changed"] * 4
        for fleet in fleets.values():
            assert fleet.smi("persistence_mode") == ["Enabled"] * 4
        again = first.apply()
        assert [again.node(name)["state"] for name in fleets] == ["ok"] * 4

        rocky, rhel = fleets["rocky-9.6"], fleets["rhel-10.2"]
        assert rhel.sh(STREAM, check=False) == ""
        assert "stream=580-open" in rocky.sh(STREAM)
        assert rocky.sh("cat /proc/sys/kernel/osrelease").startswith(VAULT_KERNEL)
        assert rocky.sh("rpm -q --qf '%{RELEASE} ' lab-libc gcc-c++") == "9.6 9.6"

        # The locks hold the driver and the whole kernel family against an upgrade.
        rocky.sh("dnf -y upgrade --nobest")
        assert CURRENT_KERNEL not in rocky.sh("rpm -qa 'kernel*'")
        assert rocky.smi("driver_version") == ["580.178.04"] * 4


def test_stock_rhel_8_with_only_python_3_6(boot):
    """Field reports 30 and 31."""
    fleet = boot("rhel-8.10")
    assert fleet.sh("command -v python3 || /usr/libexec/platform-python -V").startswith(
        "Python 3.6"
    )
    fleet.configure(driver={"flavor": "proprietary"}, rhel={"org": None, "activation_key": None})
    before = fleet.files()
    fleet.run("plan", expect=3)
    assert fleet.files() ^ before == set()

    fleet.apply()
    assert fleet.sh("command -v python3 dkms || true") == ""
    assert fleet.smi("driver_version,persistence_mode") == ["580.178.04, Enabled"] * 4
    assert "stream=580\n" in fleet.sh(STREAM)
    assert "kmod-nvidia-580.178.04-4.18.0" in fleet.sh(LOCKS)

    # A lock does not stop a local RPM, so versions are checked as well as locks.
    fleet.sh("echo 'lab-libc-0:2.34-8.10.*' >> /etc/dnf/plugins/versionlock.list")
    fleet.sh(
        "rpm -U --oldpackage --nodeps /srv/mirror/toolkit/stable/rpm/*/libnvidia-container1-1.19*"
    )
    assert fleet.check(3).ids() == ["pins.missing", "toolkit.mixed"]

    fleet.configure(
        driver={"version": "595", "flavor": "open"}, rhel={"org": None, "activation_key": None}
    )
    fleet.apply()
    assert fleet.smi("driver_version") == ["595.91.07"] * 4
    assert "stream=595-open" in fleet.sh(STREAM)
    locks = fleet.sh(LOCKS)
    assert "nvidia-driver-cuda-3:595.91.07-1.el8.*" in locks
    assert ("580.178" in locks, "lab-libc-0:2.34-8.10.*" in locks) == (False, True)


@pytest.mark.slow
def test_a_held_dnf_lock_names_its_holder_and_a_failed_build_stops_the_reboot(boot):
    fleet = boot("rhel-9.8")
    fleet.sh("systemd-run -u other sleep 1000; mkdir -p /var/cache/dnf")
    holder = fleet.pid("other")
    fleet.sh(f"printf {holder} > /var/cache/dnf/metadata_lock.pid")
    cause = fleet.apply(1).node()["error"]["cause"]
    assert "another process held the package manager" in cause
    assert f"PID {holder} is: sleep" in cause
    assert fleet.sh("cat /var/cache/dnf/metadata_lock.pid") == holder
    fleet.sh("systemctl stop other; dnf -qy makecache")

    # The package's script reports success although nothing was built.
    fleet.sh("dnf -qy install gcc-c++; mv /usr/bin/gcc /opt/gcc")
    first_boot = fleet.boot_id()
    assert "gcc: not found" in fleet.apply(1).node()["error"]["cause"]
    assert fleet.boot_id() == first_boot
    fleet.sh("mv /opt/gcc /usr/bin/gcc")
    fleet.apply()
