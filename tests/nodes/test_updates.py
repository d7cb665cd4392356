"""`--update` with real apt and dnf."""

import json
import re

import pytest

from lab import redhat, rpms
from lab.debs import Package
from tests.nodes import errata
from tests.nodes.fleet import EVERYTHING, until

NODES = ("gpu01", "gpu02", "gpu03")
HOLDS = "apt-mark showhold 2>/dev/null || cat /etc/dnf/plugins/versionlock.list"
JOURNAL = "cat /var/lib/provisioner/journal.json"


def kernels(fleet):
    return [fleet.sh("cat /proc/sys/kernel/osrelease", name) for name in NODES]


def kill_before_the_reboot(fleet, name):
    """Only the controller dies. The node's transaction is detached, and runs to its end."""
    run = fleet.start("apply", "--update", "kernel", *EVERYTHING)
    until(lambda: run.poll() is not None or "update" in json.loads(fleet.sh(JOURNAL, name)))
    assert run.poll() is None, run.communicate()
    run.kill()
    run.wait()


def hold_as_someone_else(fleet, tmp_path, uses_dnf):
    agent = Package("site-agent", "1-1")
    fleet.copy(rpms.build(agent, tmp_path) if uses_dnf else agent.build(tmp_path), "/opt/agent")
    if uses_dnf:
        fleet.sh("rpm -i /opt/agent")
        fleet.sh("echo 'site-agent-0:1-1.*' >> /etc/dnf/plugins/versionlock.list")
    else:
        fleet.sh("dpkg -i /opt/agent; apt-mark hold site-agent")


@pytest.mark.parametrize(
    ("system", "hardware", "new"),
    [
        ("ubuntu-24.04", "a100-pcie", "6.8.0-94-generic"),
        ("rhel-9.8", "hgx-h100", f"{errata.RHEL_KERNEL}.{rpms.ARCH}"),
    ],
    ids=["apt", "dnf"],
)
def test_a_kernel_update_rolls_over_three_nodes_although_it_is_killed(
    boot_converged, tmp_path, system, hardware, new
):
    fleet = boot_converged(system, hardware, count=3)
    uses_dnf = system.startswith("rhel")
    (errata.for_rhel if uses_dnf else errata.for_ubuntu)(fleet, tmp_path / "errata")
    old, driver = kernels(fleet)[0], fleet.smi("driver_version")[0]

    kill_before_the_reboot(fleet, "gpu02")
    assert kernels(fleet) == [new, old, old]
    # Without the flag, what was begun is finished, and nothing more is begun.
    assert "reboot" in fleet.apply().done("gpu02")
    assert kernels(fleet) == [new, new, old]

    result = fleet.apply(0, "--update", "kernel")
    assert [result.node(name)["state"] for name in NODES] == ["ok", "ok", "changed"]
    assert result.done("gpu03").count("reboot") == 1
    assert kernels(fleet) == [new] * 3
    holds = [fleet.sh(HOLDS, name) for name in NODES]
    assert holds == holds[:1] * 3
    assert new.removesuffix(f".{rpms.ARCH}") in holds[0]
    assert old.removesuffix(f".{rpms.ARCH}") not in holds[0]
    assert {fleet.smi("driver_version", name)[0] for name in NODES} == {driver}

    hold_as_someone_else(fleet, tmp_path, uses_dnf)
    result = fleet.apply(0, "--limit", "gpu01", "--update", "driver,system", "--no-rollback")
    [moves] = [change["packages"] for change in result.node()["changes"] if "packages" in change]
    moved = {move["name"]: (move["old"], move["new"]) for move in moves}
    library = "elfutils-libelf-devel" if uses_dnf else "ocl-icd-libopencl1"
    assert moved[library] == (("0.1-9.8", "0.2-9.8") if uses_dnf else ("2.3.2-1build1", "2.3.2-2"))
    assert "site-agent" not in moved and "site-agent" in fleet.sh(HOLDS)
    assert (result.done().count("reboot"), fleet.smi("driver_version")[0]) == (1, errata.DRIVER)
    if not uses_dnf:
        assert library in fleet.sh("apt-mark showauto")

    again = fleet.apply(0, "--limit", "gpu01", "--update", "driver,kernel", "--update", "system")
    assert again.done() == []


@pytest.mark.slow
def test_an_update_that_dpkg_dies_in_is_finished_without_the_flag(boot_converged, tmp_path):
    fleet = boot_converged()
    errata.for_ubuntu(fleet, tmp_path / "errata")
    agent = Package("site-agent", "1-1", scripts={"postrm": "kill -9 $PPID; rm -f $0"})
    fleet.copy(agent.build(tmp_path), "/opt/agent")
    fleet.sh("dpkg -i /opt/agent")
    holds = fleet.holds()
    fleet.apply(1, "--update", "system")
    assert "packages.interrupted" in fleet.check(3).ids()
    fleet.apply()
    assert (fleet.sh("dpkg --audit"), fleet.holds()) == ("", holds)
    assert fleet.sh("dpkg-query -Wf '${Version}' site-agent") == "2-1"
    fleet.sh("test ! -e /run/reboot-required")

    script = "/var/lib/dpkg/info/linux-image-generic.postrm"
    fleet.write(script, "#!/bin/sh\nkill -9 $PPID; rm -f $0\n")
    fleet.sh(f"chmod +x {script}")
    fleet.apply(1, "--update", "kernel")
    fleet.apply()
    assert fleet.sh("dpkg --audit; cat /proc/sys/kernel/osrelease") == "6.8.0-94-generic"
    assert {"linux-image-generic", "linux-image-6.8.0-94-generic"} <= fleet.holds()


@pytest.mark.slow
def test_after_a_failed_build_the_command_that_is_shown_leads_back(boot_converged, tmp_path):
    fleet = boot_converged("rhel-9.8", "hgx-h100")
    errata.for_rhel(fleet, tmp_path / "errata")
    fleet.sh("rm /usr/bin/gcc")
    first_boot = fleet.boot_id()
    cause = fleet.apply(1, "--update", "kernel").node()["error"]["cause"]
    command = re.search(r"DO NOT REBOOT.*`sudo (.*)`", cause)[1]
    assert command in fleet.check(3).finding("updates.unfit_kernel")["summary"]
    fleet.sh(f"{command} -y")
    fleet.apply()
    assert fleet.boot_id() == first_boot
    fleet.reboot()
    fleet.check(0)


@pytest.mark.slow
def test_rocky_is_updated_from_its_vault_and_not_to_the_next_minor_release(boot_converged):
    result = boot_converged("rocky-9.6").apply(0, "--update", "driver,kernel,system")
    assert result.done() == []
    assert redhat.CURRENT_KERNEL in result.finding("updates.kept")["summary"]
