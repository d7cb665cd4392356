"""From a bare node to a working one."""

import json
import os
import pty
import re

import pytest

from lab import ubuntu
from lab.systems import SYSTEMS
from tests.nodes.fleet import EVERYTHING, finish

NOBLE = SYSTEMS["ubuntu-24.04"]


def test_plan_changes_nothing_apply_converges_and_again_only_probes(boot):
    fleet = boot()
    before, first_boot, containerd = fleet.files(), fleet.boot_id(), fleet.pid("containerd")
    planned = fleet.run("plan", "--json", expect=3)
    fleet.check(3, "--save-facts", "facts")
    assert fleet.files() ^ before == set()
    assert planned.node()["forecast"] == "reboot"
    assert fleet.run("plan", "--json", "--facts", "facts", expect=3).out == planned.out

    # --yes alone permits only what is safe.
    waiting = fleet.run("apply", "--yes", "--json", expect=4)
    assert waiting.node()["state"] == "waiting"
    assert "--allow reboot" in waiting.finding("rollout.permission")["summary"]
    assert {change["disruption"] for change in waiting.node()["changes"]} == {"safe"}
    assert (fleet.boot_id(), fleet.pid("containerd")) == (first_boot, containerd)

    applied = fleet.run("apply", *EVERYTHING, expect=0)
    assert "gpu01: reboot" in applied.err
    assert applied.out.endswith("1 node: 1 changed\n")
    assert "TASK [" not in applied.out + applied.err
    assert fleet.boot_id() != first_boot
    assert fleet.smi("driver_version,persistence_mode") == ["580.178.04, Enabled"] * 4
    assert fleet.holds() >= {
        "nvidia-utils-580-server",
        "linux-modules-nvidia-580-server-open-6.8.0-90-generic",
        "libnvidia-container1",
        "linux-image-generic",
    }
    assert (
        fleet.sh("ls /boot/vmlinuz-*; command -v dkms || true") == "/boot/vmlinuz-6.8.0-90-generic"
    )

    before = fleet.files()
    again = fleet.apply()
    assert (again.node()["state"], again.done()) == ("ok", [])
    assert re.findall(r"TASK \[(.*)\]", fleet.logs()[-1].read_text()) == ["Probe the node"]
    assert fleet.files() ^ before == set()

    journal = json.loads(fleet.sh("cat /var/lib/provisioner/journal.json"))
    assert journal["version"] == 1
    assert {entry["outcome"] for entry in journal["entries"]} == {"done"}
    assert "reboot" in [c["summary"] for entry in journal["entries"] for c in entry["changes"]]
    assert "lock.json" not in fleet.sh("ls /var/lib/provisioner")

    # The pins hold against a whole upgrade, and everything survives a reboot that is not ours.
    fleet.sh("apt-get update; apt-get -y dist-upgrade")
    fleet.reboot()
    fleet.check(0)
    assert fleet.sh("cat /proc/sys/kernel/osrelease") == "6.8.0-90-generic"


def test_the_prompt_grants_the_forecast_and_no_means_no(boot):
    fleet = boot("ubuntu-26.04", hardware="v100")

    def answer(word, expect):
        ours, theirs = pty.openpty()
        process = fleet.start("apply", stdin=theirs)
        os.write(ours, word)
        try:
            return finish(process, expect)
        finally:
            os.close(ours)
            os.close(theirs)

    before = fleet.files()
    assert "This may reboot gpu01, 1 at a time" in answer(b"n\n", 4).err
    assert fleet.files() ^ before == set()
    answer(b"y\n", 0)
    assert fleet.smi("name") == ["Tesla V100-PCIE-16GB"] * 2
    assert "Open" not in fleet.sh("cat /proc/driver/nvidia/version")


def test_a_failed_dkms_build_is_shown_and_no_reboot_follows(boot):
    fleet = boot()
    fleet.configure(driver={"modules": "dkms"})
    fleet.sh("dpkg-divert --local --no-rename --divert /opt/gcc --add /usr/bin/gcc")
    first_boot = fleet.boot_id()
    failed = fleet.run("apply", *EVERYTHING, expect=1)
    summary = failed.out[failed.out.index("gpu01  failed") :]
    assert "build the 580.178.04 module for kernel 6.8.0-90-generic" in summary
    assert "gcc: not found" in summary
    assert str(fleet.logs()[-1]) in summary
    assert fleet.boot_id() == first_boot

    fleet.sh("cp /opt/gcc /usr/bin/gcc")
    fleet.apply()
    assert "/updates/dkms/" in fleet.sh("modinfo -k 6.8.0-90-generic -n nvidia")


@pytest.mark.slow
def test_a_kernel_that_the_archive_abandoned_is_left_only_with_permission(boot):
    fleet = boot()
    old, new = (ubuntu.release(NOBLE, abi) for abi in (ubuntu.ABANDONED, ubuntu.NEWEST))
    fleet.sh(f"apt-get update; apt-get -y install linux-image-{old} linux-image-6.8.0-90-generic-")
    fleet.sh("apt-get -y purge linux-image-generic linux-image-6.8.0-9*; update-grub")
    fleet.reboot()
    assert fleet.sh("cat /proc/sys/kernel/osrelease") == old

    fleet.configure(kernel={"upgrade": "never"})
    refused = fleet.apply(3)
    assert old in refused.finding("kernel.unsupported")["summary"]
    assert refused.done() == []

    fleet.configure()
    fleet.apply()
    assert fleet.sh("cat /proc/sys/kernel/osrelease") == new
    assert f"linux-image-{old}" not in fleet.holds()
    assert "linux-modules-nvidia-580-server-open-generic" in fleet.holds()


@pytest.mark.slow
def test_nvidias_repository_gives_the_asked_branch_although_a_newer_one_is_there(boot):
    fleet = boot(hardware="rtx-pro-6000")
    fleet.configure(
        driver={"version": "595", "source": "nvidia"},
        toolkit={"refuse_env_requests": True},
        gpus={"count": 4, "model": "RTX PRO 6000", "min_cuda": "13.2"},
    )
    result = fleet.apply()
    assert fleet.smi("driver_version,persistence_mode") == ["595.91.07, Enabled"] * 4
    assert fleet.sh("dpkg-query -Wf '${Version}' nvidia-kernel-common") == "595.91.07-1ubuntu1"
    assert fleet.sh("systemctl is-enabled nvidia-persistenced") == "enabled"
    assert result.finding("toolkit.rdma_exposed")["severity"] == "warning"

    fleet.configure(driver={"version": "595"}, gpus={"peer_to_peer": True})
    assert fleet.check(3).finding("gpus.peer_to_peer")["observed"] == "0-2, 0-3, 1-2, 1-3"


def test_a_refused_node_is_not_touched(boot):
    fleet = boot()

    def assert_refused(id, **settings):
        fleet.configure(**settings)
        before = fleet.files()
        assert fleet.apply(3).finding(id)["disruption"] is None
        assert fleet.files() ^ before == set()

    assert_refused("driver.other_branch", driver={"version": "570"})

    (fleet.folder / "other.asc").write_text(fleet.sh("cat /usr/share/keyrings/lab-archive.asc"))
    assert_refused("repositories.unreachable", repositories={"toolkit": {"key": "other.asc"}})

    fleet.sh("touch /usr/bin/nvidia-uninstall")
    assert_refused("driver.runfile")

    fleet.sh("rm /usr/bin/nvidia-uninstall; sed -i 's/^ID=.*/ID=pop/' /usr/lib/os-release")
    assert_refused("system.unsupported")


def test_the_machine_that_runs_the_tool_is_never_rebooted(boot_converged):
    fleet = boot_converged()
    fleet.unload_driver()
    # A container shares its host's boot id, until the lab covers it.
    fleet.sh("umount /proc/sys/kernel/random/boot_id")
    started = fleet.sh("cat /run/lab/boot_id")
    assert "rollout.controller" in fleet.apply(4).ids()
    assert fleet.sh("cat /run/lab/boot_id") == started
