"""The real unattended-upgrades and needrestart, with our guard and then without it."""

from lab import kernels, ubuntu
from lab.debs import Package
from lab.systems import SYSTEMS
from provisioner.components.automatic_updates.actions import set_guard
from tests.nodes import automatic_updates
from tests.nodes.automatic_updates import cancel_reboot, library_update, release
from tests.nodes.fleet import until

GUARD = ("/etc/apt/apt.conf.d/99provisioner", "/etc/needrestart/conf.d/provisioner.conf")
SLEEPERS = ("nvidia-imex", "nvidia-dcgm", "kubelet", "slurmd", "bystander")
GUARDED = {"nvidia-persistenced", "nvidia-fabricmanager", "containerd", *SLEEPERS} - {"bystander"}
SYSTEM = SYSTEMS["ubuntu-24.04"]
NEW_KERNEL = f"linux-image-{ubuntu.release(SYSTEM, ubuntu.NEWEST)}"
OLD_KERNELS = [kernels.image(ubuntu.release(SYSTEM, abi), f"6.8.0-{abi}") for abi in (10, 11)]
# It keeps dpkg's lock in unattended-upgrades' hands until `apply` has run into that lock.
SLOW_UPDATE = """\
touch /run/updating
timeout 120 sh -c 'until pgrep -x apt-mark; do sleep 0.01; done'
sleep 1
"""


def pids(fleet):
    return {unit: fleet.pid(unit) for unit in [*GUARDED, "bystander"]}


def restarted_since(fleet, before):
    assert "0" not in before.values()
    return {unit for unit, pid in pids(fleet).items() if pid != before[unit]}


def installed(fleet):
    listing = fleet.sh("dpkg-query -Wf '${db:Status-Status} ${Package} ${Version}\n'")
    rows = [line.split() for line in listing.splitlines()]
    return {row[1]: row[2] for row in rows if row[0] == "installed"}


def test_neither_moves_the_stack_nor_restarts_a_gpu_service(boot_converged, tmp_path):
    fleet = boot_converged(hardware="hgx-h100")
    automatic_updates.install(fleet)
    for name in SLEEPERS:
        fleet.sh(f"systemd-run --unit {name} sleep infinity")
    release(fleet, tmp_path / "before", [library_update("1"), Package("slow", "1"), *OLD_KERNELS])
    old_kernels = " ".join(package.name for package in OLD_KERNELS)
    stack = fleet.holds()
    fleet.sh(f"NEEDRESTART_SUSPEND=1 apt-get -qy install libc-update slow {old_kernels}")
    before = pids(fleet)

    # Our transaction would be needrestart's first chance since the library was replaced. It also
    # gives the guard to a node that an earlier release has pinned.
    fleet.call(set_guard, present=False, check=False)
    fleet.assert_converged()
    fleet.configure(toolkit={"version": "1.19.1"})
    fleet.apply(allow="restart")
    assert restarted_since(fleet, before) == set()

    # Nothing asks for the toolkit any more, as when a metapackage that brought it is gone.
    fleet.sh(f"apt-mark auto {old_kernels} nvidia-container-toolkit")
    # The holds are lifted, as they are during a transaction, and after one that was cut off.
    versions = installed(fleet)
    fleet.sh("apt-mark unhold $(apt-mark showhold)")
    release(fleet, tmp_path / "first", [library_update("2")])
    fleet.sh("unattended-upgrade")
    after = installed(fleet)
    assert after["libc-update"] == "2" and OLD_KERNELS[0].name not in after
    assert {name: after.get(name) for name in stack} == {name: versions[name] for name in stack}
    assert NEW_KERNEL not in after
    assert restarted_since(fleet, before) == {"bystander"}
    assert not cancel_reboot(fleet)

    # A repair waits for unattended-upgrades, which is in the middle of an update.
    release(fleet, tmp_path / "slow", [Package("slow", "2", scripts={"preinst": SLOW_UPDATE})])
    fleet.sh("systemd-run --unit night unattended-upgrade")
    until(lambda: fleet.sh("ls /run/updating", check=False))
    fleet.sh(f"rm {GUARD[1]}")
    assert "restore the guard" in " ".join(fleet.apply(allow="safe").done())
    assert fleet.holds() == stack and installed(fleet)["slow"] == "2"
    assert "nvidia-" in fleet.sh(f"cat {GUARD[1]}")

    # The control: the same night, on a node whose `pin` is off.
    fleet.configure(pin=False)
    fleet.apply(allow="safe")
    assert fleet.sh(f"ls {' '.join(GUARD)}", check=False) == ""
    release(fleet, tmp_path / "second", [library_update("3")])
    fleet.sh("unattended-upgrade")
    after = installed(fleet)
    assert NEW_KERNEL in after and "nvidia-container-toolkit" not in after
    assert restarted_since(fleet, before) >= GUARDED
    assert cancel_reboot(fleet)
