"""`release`: the node goes on working, can be adopted again, and is left with nothing of ours."""

import os
import pty

import pytest

from tests.nodes.fleet import CONFIG, finish, until
from tests.nodes.test_runtime import CRI_3, IMPORTS, runc, start

ALL = ("--limit", "all")
# It knows nothing of the product's list. The lab has our name in its own.
WITH_OUR_NAME = r"""
find / /run -xdev -iname '*provisioner*' -not -path '/opt/lab/*' -not -path '/srv/mirror/*'
grep -rIlisP 'provisioner(?![ -]lab)' /etc /usr/local /boot /var/lib || true
find /etc/systemd/system -xtype l
for image in /boot/initr*; do (lsinitramfs $image || lsinitrd $image) 2>/dev/null; done |
    grep provisioner || true
"""
WITHOUT_A_PACKAGE = r"""
(cat /var/lib/dpkg/info/*.list || rpm -qal) 2>/dev/null | sort -u > /tmp/owned
find /etc /usr/local /opt /root -xdev -not -type d | sort | comm -23 - /tmp/owned
"""
# What makes GPU containers work, and what the lab's packages make as they are installed.
MAY_STAY = (
    "/etc/containerd/config.toml",
    "/etc/nvidia-container-runtime/",
    "/etc/systemd/system/multi-user.target.wants/nvidia-",
)


def release(fleet, *argv, expect=0):
    return fleet.run("release", "--json", "--yes", *ALL, *argv, expect=expect).node()


def activity(fleet):
    """It differs after a reboot, a restart of a service, or a change of packages."""
    services = "systemctl show -p InvocationID containerd nvidia-persistenced nvidia-fabricmanager"
    packages = "(dpkg-query -W || rpm -qa) 2>/dev/null | sort"
    return fleet.boot_id(), fleet.sh(services), fleet.sh(packages)


def unowned(fleet):
    return set(fleet.sh(WITHOUT_A_PACKAGE).splitlines())


def assert_nothing_of_ours(fleet):
    assert fleet.sh(WITH_OUR_NAME) == ""


def test_a_node_is_released_adopted_again_and_purged(boot_converged):
    fleet = boot_converged()
    stack = fleet.holds()
    fleet.sh("apt-mark hold bash")
    before = activity(fleet)

    assert release(fleet)["state"] == "released"
    assert fleet.holds() == {"bash"} and activity(fleet) == before
    assert fleet.sh("ls /var/lib/provisioner").split() == ["backups", "released.json"]
    fleet.reboot()
    assert fleet.smi("persistence_mode") == ["Enabled"] * 4

    before = activity(fleet)
    fleet.configure(drift={"repair": "safe"})
    left = fleet.run("remediate", "--json", expect=4)
    assert "was released" in left.finding("drift.needs_apply")["summary"]
    assert fleet.holds() == {"bash"}
    fleet.apply(allow="safe")
    assert fleet.holds() == stack | {"bash"}
    assert fleet.sh("ls /var/lib/provisioner").split() == ["backups", "journal.json"]

    of_others = {path for path in unowned(fleet) if "provisioner" not in path}
    purged = release(fleet, "--purge")
    assert_nothing_of_ours(fleet)
    assert unowned(fleet) == of_others
    assert fleet.holds() == {"bash"} and activity(fleet) == before
    assert len(fleet.smi("name")) == 4
    assert {"nouveau", "persistence"} <= set(" ".join(purged["afterwards"]).split())
    fleet.sh("apt-get update --error-on=any")


@pytest.mark.slow
def test_a_node_that_was_never_touched_keeps_no_trace_and_is_as_before_after_a_purge(boot):
    fleet = boot()
    files, bare = fleet.files(), unowned(fleet)
    assert release(fleet)["state"] == release(fleet, "--purge")["state"] == "ok"
    assert fleet.files() == files
    assert_nothing_of_ours(fleet)

    fleet.apply()
    fleet.run("release", *ALL, expect=2)
    fleet.run("release", "--yes", expect=2)
    for answer, code in ((b"n\n", 4), (b"y\n", 0)):
        assert fleet.holds()
        terminal, its_end = pty.openpty()
        os.write(terminal, answer)
        shown = finish(fleet.start("release", "--purge", *ALL, stdin=its_end), code)
        os.close(terminal)
        os.close(its_end)
        assert "/etc/modprobe.d/provisioner-nouveau.conf" in shown.out
    assert_nothing_of_ours(fleet)
    assert [path for path in unowned(fleet) - bare if not path.startswith(MAY_STAY)] == []


@pytest.mark.slow
def test_with_dnf_and_grubby_a_purge_follows_a_release(boot_converged):
    fleet = boot_converged("rocky-9.6")
    locks = "grep -v '^#' /etc/dnf/plugins/versionlock.list"
    arguments = "grubby --info=DEFAULT | grep ^args"
    fleet.sh("echo 'bash-0:5*' >> /etc/dnf/plugins/versionlock.list")
    fleet.sh("grubby --update-kernel=ALL --args=hugepages=2")
    theirs = fleet.sh(arguments)
    fleet.configure(kernel={"args": ["pci=realloc"]})
    fleet.apply()
    before = activity(fleet)

    release(fleet)
    assert fleet.sh(locks) == "bash-0:5*" and "pci=realloc" in fleet.sh(arguments)
    purged = release(fleet, "--purge")
    assert "at the next boot: the kernel lacks pci=realloc" in purged["afterwards"]
    assert "/etc/dnf/modules.d/nvidia-driver.module" in [item["name"] for item in purged["stays"]]
    assert "/etc/kernel/cmdline" in [item["name"] for item in purged["stays"]]
    assert "pci=realloc" not in fleet.sh("cat /etc/kernel/cmdline")
    assert fleet.sh(arguments) == theirs and activity(fleet) == before
    assert_nothing_of_ours(fleet)
    fleet.sh("dnf -q makecache")


@pytest.mark.slow
def test_every_feature_outlasts_a_release_and_goes_with_a_purge(boot):
    fleet = boot(hardware="hgx-b200")
    fleet.sh("dpkg -i $(find /srv/mirror/ofed -name '*.deb')")
    fleet.configure(
        driver={"modules": "dkms", "options": {"NVreg_RestrictProfilingToAdminUsers": 0}},
        tuning={"power_limit": 600},
        mig=[{"devices": [0], "mig-enabled": True, "mig-devices": {"3g.90gb": 2}}],
        peer_memory=True,
        dcgm={"enabled": True},
        kernel={"args": ["pci=realloc"]},
    )
    fleet.apply()
    in_effect = """
        nvidia-smi -L | grep -c MIG; nvidia-smi --query-gpu=power.limit --format=csv,noheader
        ls /sys/module | grep peermem; grep -o pci=realloc /proc/cmdline
        grep RmProfilingAdminOnly /proc/driver/nvidia/params
        systemctl is-active nvidia-fabricmanager nvidia-dcgm
    """
    wanted = fleet.sh(in_effect)

    release(fleet)
    fleet.reboot()
    until(lambda: fleet.sh(in_effect, check=False) == wanted, 60)
    before = activity(fleet)
    adopted = fleet.apply(allow="safe").node()["changes"]
    assert [id for change in adopted for id in change["findings"]] == ["pins.missing"]

    edited = "/etc/apt/sources.list.d/provisioner-toolkit.sources"
    fleet.sh(f"echo 'Architectures: amd64' >> {edited}")
    release(fleet)
    purged = release(fleet, "--purge")
    assert edited in [item["name"] for item in purged["stays"]]
    fleet.sh(f"rm {edited}")
    assert_nothing_of_ours(fleet)
    assert fleet.sh(in_effect) == wanted and activity(fleet) == before
    said = " ".join(purged["afterwards"])
    for word in ("MIG", "power limit", "peermem", "driver.options", "pci=realloc", "ib_umad"):
        assert word in said

    fleet.reboot()
    assert "pci=realloc" not in fleet.sh("cat /proc/cmdline")
    assert "600.00 W" not in fleet.smi("power.limit")
    assert "provisioner" not in fleet.sh("systemctl list-units --all --no-legend")


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["containerd", "crio", "k0sworker"])
def test_a_purge_restarts_no_runtime_and_takes_our_drop_in_unless_k0s_has_it(boot_converged, unit):
    fleet = boot_converged()
    if unit == "containerd":
        start(fleet, {CONFIG: f"version = 3\n{IMPORTS}{runc(CRI_3)}"}, major=2)
        drop_in = "/etc/containerd/conf.d/99-nvidia.toml"
    elif unit == "crio":
        fleet.sh("/opt/lab/crio.py install")
        until(lambda: fleet.sh("ls /run/crio", check=False))
        drop_in = "/etc/crio/crio.conf.d/99-nvidia.toml"
    else:
        start(fleet, {}, major=2)
        fleet.sh("/opt/lab/k0s.py install 1.36.1")
        until(lambda: fleet.sh("ls /run/k0s/containerd.sock", check=False))
        fleet.configure(runtime={"kind": "k0s"})
        drop_in = "/etc/k0s/containerd.d/nvidia.toml"
    fleet.apply(allow="restart")
    running = f"systemctl show -p InvocationID {unit}; pgrep -x containerd || true"
    before = fleet.sh(running)

    purged = release(fleet, "--purge")
    is_kept = unit == "k0sworker"
    assert drop_in in [item["name"] for item in purged["stays" if is_kept else "removes"]]
    assert bool(fleet.sh(f"cat {drop_in}", check=False)) == is_kept
    assert ("lacks the nvidia handler" in " ".join(purged["afterwards"])) != is_kept
    assert fleet.sh(running) == before

    fleet.sh(f"systemctl restart {unit}")
    fleet.apply(allow="restart")
    assert "nvidia" in fleet.sh(f"cat {drop_in}")
