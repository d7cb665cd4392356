import pytest

from provisioner.components.gpus.usage import workloads
from provisioner.model.finding import Disruption
from provisioner.packaging.catalog import gpu_stack
from tests.unit.world import KERNEL, TOOLKIT, World, find, ids

# The archive of these nodes is empty, so it cannot be installed either.
NO_FABRIC_MANAGER = [
    "fabric_manager.missing",
    "fabric_manager.unavailable",
    "fabric_manager.stopped",
]


@pytest.mark.parametrize(
    ("world", "settings", "id"),
    [
        (World("linuxmint-22"), {}, "system.unsupported"),
        (World("ubuntu-20.04"), {}, "system.unsupported"),
        (World(machine="ppc64le"), {}, "system.unsupported"),
        (World(), {"os": "debian-12"}, "system.os"),
        (World(devices=()), {}, "gpus.none"),
    ],
)
def test_some_nodes_are_refused_outright(world, settings, id):
    plan = world.plan(**settings)
    assert (ids(plan), plan.changes, world.asked) == ([id], [], [])


@pytest.mark.parametrize(
    ("gpus", "expected"),
    [
        ({"count": 2, "model": "a100", "min_cuda": "13", "min_compute_capability": "8.0"}, []),
        ({"count": 8}, ["gpus.count"]),
        ({"model": "A10"}, ["gpus.model"]),
        ({"model": "A100 80GB"}, []),
        ({"min_cuda": "13.1"}, ["gpus.cuda"]),
        ({"min_cuda": "9.2"}, []),
        ({"min_compute_capability": "12.0"}, ["gpus.compute_capability"]),
    ],
)
def test_expectations(gpus, expected):
    assert ids(World().converged().plan(gpus=gpus)) == expected


@pytest.mark.parametrize(
    ("model", "wrong"), [("A100", False), ("A100 80GB", False), ("A10", True), ("NVIDIA", False)]
)
def test_the_model_is_judged_before_there_is_a_driver(model, wrong):
    assert ("gpus.model" in ids(World().plan(gpus={"model": model}))) == wrong


def test_mixed_kinds_are_a_warning():
    assert find(World(devices=("20b5", "1eb8")).plan(), "gpus.mixed").severity == "warning"


def test_a_gpu_off_the_bus_has_no_fix():
    world = World().converged()
    world.pci("0000:02:00.0", "20b5", config="ffff")
    finding = find(world.plan(), "gpus.off_bus")
    assert (finding.observed, finding.fix) == ("0000:02:00.0", None)


def test_peer_to_peer_that_was_not_read_is_not_green_but_mig_needs_none():
    assert find(World().converged().plan(gpus={"peer_to_peer": True}), "gpus.peer_to_peer").unknown
    assert ids(World().converged().load(mig="Enabled").plan(gpus={"peer_to_peer": True})) == []


def test_nvswitches_without_fabric_manager_are_not_green():
    world = World().converged()
    world.pci("0000:09:00.0", "22a3", kind="068000")
    assert ids(world.plan()) == NO_FABRIC_MANAGER


def test_monitors_are_not_workloads():
    world = World().converged()
    world.raw["smi"]["holders"] = {"1": "nvidia-persiste", "2": "nv-hostengine", "3": "vllm"}
    assert workloads(world.facts()) == ["vllm"]


def test_the_stack_has_what_the_guides_pattern_misses_and_no_more():
    stack = {
        *("linux-aws", "linux-image-aws", "linux-headers-aws", "linux-headers-6.8.0-1018-aws"),
        *("linux-image-virtual", "linux-virtual", "xserver-xorg-video-nvidia-580", "cuda-drivers"),
        *("nvlsm", "libnvsdm", "libcuda1", "linux-modules-nvidia-580-server-aws", *TOOLKIT),
    }
    others = {"linux-image-6.8.0-1009-aws", "linux-libc-dev", "linux-base", "nvidia-cuda-toolkit"}
    assert gpu_stack(stack | others, {"6.8.0-1018-aws"}) == stack


@pytest.mark.parametrize(
    ("commands", "command"),
    [
        (["/usr/bin/d --user u --no-persistence-mode --verbose"], "/usr/bin/d --user u --verbose"),
        (["/usr/bin/d --user nvpd"], "/usr/bin/d --user nvpd"),
        (["/old", "", '-/opt/d --log "a b" $OPTS %i'], '-/opt/d --log "a b" $OPTS %i'),
    ],
)
def test_the_drop_in_is_built_from_the_units_own_command(commands, command):
    world = World().converged().load(mode="Disabled")
    world.raw["driver"]["persistenced"]["commands"] = commands
    finding = find(world.plan(), "persistence.off")
    assert finding.fix.command == f"{command} --persistence-mode"
    assert finding.disruption == Disruption.RESTART


def test_persistence_without_its_daemon_is_a_warning_and_a_masked_daemon_stays_masked():
    world = World().converged()
    world.raw["driver"]["persistenced"].update(ActiveState="inactive", LoadState="masked")
    assert (ids(world.plan()), ids(world.plan(), "warning")) == ([], ["persistence.not_durable"])
    assert find(world.load(mode="Disabled").plan(), "persistence.off").fix is None


def test_the_toolkit_keeps_an_installed_version_and_evens_out_its_packages():
    world = World().converged()
    for version in ("1.19.1-1", "1.20.1-1", "1.21.0-1", "1.22.0~rc.1-1"):
        world.offer(dict.fromkeys(TOOLKIT, version))
    assert ids(world.plan()) == []
    world.installed["libnvidia-container1"] = "1.19.1-1"
    assert set(find(world.plan(), "toolkit.mixed").package_request.transaction.install) == {
        f"{n}=1.20.1-1" for n in TOOLKIT
    }
    assert "1.21.0" in find(world.plan(toolkit={"version": "9.9.9"}), "toolkit.unavailable").summary
    for name in TOOLKIT:
        del world.installed[name]
    plan = world.plan(toolkit={"owner": "host"})
    assert (
        "libnvidia-container1=1.21.0-1"
        in find(plan, "toolkit.missing").package_request.transaction.install
    )


def test_a_setting_in_the_wrong_table_does_not_count():
    world = World().converged()
    settings = (
        "accept-nvidia-visible-devices-as-volume-mounts = true\n"
        "accept-nvidia-visible-devices-envvar-when-unprivileged = false\n"
    )
    world.raw["driver"]["toolkit_config"] = f"[nvidia-ctk]\n{settings}"
    assert ids(world.plan(toolkit={"refuse_env_requests": True})) == ["toolkit.env_accepted"]
    world.raw["driver"]["toolkit_config"] = settings
    assert ids(world.plan(toolkit={"refuse_env_requests": True})) == []
    assert ids(world.plan()) == []


def test_nouveau_kept_out_by_a_kernel_argument_needs_no_file():
    world = World().converged()
    world.raw["kernel"]["next_boot"]["rules"] = []
    assert find(world.plan(), "kernel.nouveau_allowed").fix.release == KERNEL
    world.raw["kernel"]["next_boot"]["arguments"] = ["modprobe.blacklist=nouveau"]
    assert ids(world.plan()) == []


@pytest.mark.parametrize("cell", ["[GPU requires reset]", "[Unknown Error]", "ERR!"])
def test_a_gpu_that_reports_an_error_is_not_green(cell):
    world = World().converged()
    query = world.raw["smi"]["query"]
    query["out"] = query["out"].replace("Enabled", cell, 1)
    assert f"GPU 0 reports {cell}" in find(world.plan(), "gpus.lost").summary


def test_nvidia_smi_that_fails_is_not_green_whatever_it_printed():
    world = World().converged()
    world.raw["smi"]["query"]["rc"] = 15
    assert "exit code 15" in find(world.plan(), "gpus.lost").summary


def test_nvlink_5_boards_need_fabric_manager_too():
    world = World().converged()
    world.raw["pci"]["switch_managers"] = 2
    assert ids(world.plan()) == NO_FABRIC_MANAGER
