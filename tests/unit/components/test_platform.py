"""The fabric, kernel arguments and passthrough."""

from types import SimpleNamespace

import pytest

from provisioner.components.boot.actions import reboot as boot
from provisioner.components.fabric_manager.actions import edited
from provisioner.packaging import distributions
from provisioner.remote.shell import Output
from tests.unit.world import DRIVER, NEWER, World, find, ids, installs, ubuntu_driver, unit

MANAGER = "nvidia-fabricmanager-580"
IOMMU = {"iommu": True}
ON = ["intel_iommu=on", "iommu=pt"]


def hgx(state="Completed, Success", installed=True):
    world = World().converged()
    world.pci("0000:09:00.0", "22a3", kind="068000")
    world.raw["fabric"] = {}
    if installed:
        world.installed[MANAGER] = f"{DRIVER}-1"
        world.held.add(MANAGER)
        world.raw["driver"]["fabric_manager"] = unit("nvidia-fabricmanager.service")
        out = f"index, fabric.state, fabric.status\n0, {state}"
        world.raw["fabric"] = {"settings": {}, "query": {"rc": 0, "out": out, "err": ""}}
    return world


def machine(**firmware):
    world = World().converged()
    world.raw["passthrough"] = {"specs": {"/etc/cdi/nvidia.yaml": [DRIVER]}, "dcgm": []}
    world.raw["firmware"] = {
        "names": ["quiet", "iommu"],
        "running": [],
        "configured": [],
        "removed": [],
        "ours": {"args": [], "iommu": []},
        "durable": True,
        "vendor": "GenuineIntel",
        "flags": ["vmx"],
        "kvm": False,
        "iommu_groups": 0,
        "iommu_offered": True,
        **firmware,
    }
    return world


@pytest.mark.parametrize(
    ("state", "healthy"),
    [("Completed, Success", True), ("[N/A], [N/A]", True), ("In Progress, [N/A]", False)],
)
def test_health_is_each_gpus_fabric_state(state, healthy):
    plan = hgx(state).plan()
    assert (ids(plan), plan.changes) == ([] if healthy else ["fabric_manager.unhealthy"], [])


def test_it_is_added_beside_a_driver_whose_modules_the_archive_has_dropped():
    assert installs(hgx(installed=False).offer({MANAGER: f"{DRIVER}-1"}).plan()) == {MANAGER}


def test_neither_is_touched_unless_both_can_be_had():
    world = hgx().offer(ubuntu_driver("595.91.07")).offer({"nvidia-fabricmanager-595": "595.58-1"})
    world.add_kernel(NEWER, headers=True)
    plan = world.plan(driver={"version": "595"})
    assert (find(plan, "fabric_manager.unavailable").observed, plan.changes) == ("595.58", [])


def test_it_is_never_installed_without_a_switch():
    plan = World().converged().plan(fabric_manager={"enabled": True})
    assert (ids(plan), plan.changes) == (["fabric_manager.no_switch"], [])
    assert ids(hgx(installed=False).plan(fabric_manager={"enabled": False})) == []


@pytest.mark.parametrize(
    ("system", "origin", "branch", "name"),
    [
        ("ubuntu-24.04", "distro", 595, "nvidia-fabricmanager-595"),
        ("ubuntu-24.04", "nvidia", 570, "nvidia-fabricmanager-570"),
        ("ubuntu-24.04", "nvidia", 580, "nvidia-fabricmanager"),
        ("debian-12", "distro", 535, None),
        ("rhel-9", "nvidia", 570, "nvidia-fabric-manager"),
        ("rhel-9", "nvidia", 580, "nvidia-fabricmanager"),
    ],
)
def test_the_packages_name(system, origin, branch, name):
    recipe = distributions.find(system).recipes(origin, branch, "open")[0]
    assert recipe.fabric_manager == name


def test_only_whole_keys_are_edited():
    old = b"#FABRIC_MODE=2\r\nFABRIC_MODE_RESTART=0\r\nFABRIC_MODE=0\r\nUNIX_SOCKET_PATH=\xff"
    new = edited(old, {"FABRIC_MODE": "1", "FM_CMD_UNIX_SOCKET_PATH": "/a/b"})
    assert new == old.replace(b"MODE=0", b"MODE=1") + b"\nFM_CMD_UNIX_SOCKET_PATH=/a/b\n"
    assert edited(b"", {"FABRIC_MODE": "0"}) == b""


@pytest.mark.parametrize(
    ("firmware", "found"),
    [
        ({"iommu_groups": 9}, []),
        ({}, ["iommu.off", "kernel.arguments"]),
        ({"iommu_offered": False}, ["iommu.firmware"]),
        ({"running": ON, "configured": ON}, ["iommu.firmware"]),
        ({"vendor": "AuthenticAMD"}, ["iommu.firmware"]),
        ({"vendor": "AuthenticAMD", "running": ["amd_iommu=off"]}, ["iommu.off"]),
        ({"configured": None}, ["iommu.off", "kernel.boot_loader"]),
    ],
)
def test_the_iommu_is_judged_by_its_groups(firmware, found):
    assert ids(machine(**firmware).plan(kernel=IOMMU)) == found


def test_someone_elses_argument_is_neither_claimed_nor_removed():
    world = machine(running=["quiet"], configured=["quiet"])
    assert ids(world.plan(kernel={"args": ["quiet"]})) == ids(world.plan()) == []


def test_an_unset_iommu_keeps_our_arguments():
    world = machine(running=ON, configured=ON, ours={"args": [], "iommu": ON}, iommu_groups=9)
    assert ids(world.plan()) == []
    assert find(world.plan(kernel={"iommu": False}), "kernel.arguments").fix.iommu == ()


def test_arguments_do_not_reboot_a_node_into_a_kernel_without_a_module():
    world = machine(configured=["quiet"])
    settings = {"kernel": {"args": ["quiet"]}, "driver": {"owner": "external"}}
    assert find(world.plan(**settings), "kernel.arguments_pending").fix
    world.add_kernel(NEWER)
    assert not find(world.plan(**settings), "kernel.arguments_pending").fix


@pytest.mark.parametrize(
    ("flags", "id"),
    [(["hypervisor", "vmx"], "passthrough.virtual_machine"), ([], "passthrough.virtualisation")],
)
def test_kubevirt_needs_bare_metal_that_can_run_machines(flags, id):
    assert id in ids(machine(flags=flags).plan(cluster={"sandbox": "kubevirt"}))


@pytest.mark.parametrize(
    ("version", "found"),
    [("1.6.20", {"passthrough.runtime"}), ("1.7.24", {"runtime.cdi"}), ("2.1.0", set())],
)
def test_kubevirt_needs_cdi(version, found):
    world = machine()
    world.raw["runtime"]["containerd"]["version"] = f"containerd v{version}"
    plan = world.plan(cluster={"sandbox": "kubevirt"})
    assert {*ids(plan)} & {"passthrough.runtime", "runtime.cdi"} == found


def test_nvidia_smi_gets_time_after_a_boot(monkeypatch):
    codes = [0, 9, 9, 0]
    monkeypatch.setattr(boot, "run", lambda *_: Output(codes.pop(0), "", ""))
    monkeypatch.setattr(boot, "os", SimpleNamespace(path=SimpleNamespace(exists=lambda _: True)))
    monkeypatch.setattr(boot.time, "sleep", lambda _: None)
    monkeypatch.setattr(boot, "await_ready", lambda: None)
    boot.settle(check=False)
    assert codes == []


def test_a_refused_module_is_quoted_from_the_kernels_log():
    world, said = World().converged(), "Loading of module with unavailable key is rejected"
    world.raw["driver"].update(loaded=None, kernel_log=said)
    assert said in find(world.plan(), "driver.not_loaded").summary


def test_rdma_is_named_as_a_gap():
    world = World().converged()
    world.raw["pci"]["rdma"] = True
    assert "toolkit.rdma_exposed" in ids(
        world.plan(toolkit={"refuse_env_requests": True}), "warning"
    )


def test_a_failed_fabric_manager_is_quoted():
    world, said = hgx(), "request to query NVSwitch device information failed"
    world.raw["driver"]["fabric_manager"] |= {"ActiveState": "failed", "log": said}
    assert find(world.plan(), "fabric_manager.stopped").summary.endswith(f"has failed\n{said}")
