import os
import subprocess

import pytest

from provisioner.components.host.facts import Lock
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.model.finding import Disruption, Finding
from provisioner.plan import saved_facts as store
from provisioner.plan.plan import Plan
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes import verify
from provisioner.rollout.nodes.survey import from_saved
from provisioner.status import Status, exit_code
from tests.unit.world import CONFIG, DRIVER, KERNEL, World, runtime_section, ubuntu_driver, unit


def roles(changes):
    return [change.fix.step for change in changes]


def test_a_reboot_goes_alone_and_last():
    world = World().converged().load("580.95.05").runtime({})
    world.held = set()
    plan = world.plan()
    assert roles(plan.next_pass(Disruption.SAFE)) == ["set_holds"]
    assert roles(plan.next_pass(Disruption.REBOOT)) == ["set_holds", "configure_runtime"]


def test_nothing_passes_a_prerequisite_that_is_not_permitted():
    world = World().converged().runtime({}).offer(ubuntu_driver("595.91.07"))
    plan = world.offer_prebuilt(KERNEL, "595.91.07", "595-server-open").plan(
        driver={"version": "595"}
    )
    assert roles(plan.changes) == ["transact", "configure_runtime"]
    assert plan.next_pass(Disruption.RESTART) == []


def status_of(world):
    return Status(Node(name="n"), facts=world.facts(), plan=world.plan())


def test_a_fix_that_leaves_its_finding_fails_the_node():
    world = World().converged()
    world.held = set()
    before = status_of(world)
    assert "did not help" in verify.failure(before, before, before.plan.changes).cause
    assert verify.failure(status_of(World().converged()), before, before.plan.changes) is None


@pytest.mark.parametrize(
    ("boot_id", "devices", "cause"),
    [
        ("first", 2, "same boot id"),
        ("second", 1, "1 of 2 GPUs"),
        ("second", 0, "0 of 2 GPUs"),
        ("second", 2, None),
    ],
)
def test_a_reboot_must_be_real_and_bring_every_gpu_back(boot_id, devices, cause):
    before = status_of(World().converged().load("580.95.05"))
    world = World(devices=["20b5"] * devices).converged().load(DRIVER)
    world.raw["host"]["boot_id"] = boot_id
    failure = verify.failure(status_of(world), before, before.plan.changes)
    assert cause in failure.cause if cause else failure is None


def test_the_first_exit_code_that_applies_wins():
    def status(*findings, failure=None):
        return Status(Node(name="n"), facts=World().facts(), plan=Plan(findings), failure=failure)

    ladder = [
        status(Finding("a.b", "", severity="warning")),
        status(Finding("a.b", "")),
        status(Finding("a.b", "", waits=True)),
        status(failure=Failure("connect", "", unreachable=True)),
    ]
    assert [exit_code(ladder[: n + 1]) for n in range(4)] == [0, 3, 4, 1]
    assert exit_code([Status(Node(name="never probed"))]) == 1


def test_only_a_lock_of_a_run_known_to_be_dead_is_taken_over():
    me = Identity()
    scope = me.holder()["process"].rpartition("/")[0]
    with subprocess.Popen(["true"]) as gone:
        gone.wait()

    def may_take(process, working=False):
        return me.may_take(Lock("theirs", "someone", 100, working, process))

    assert may_take(f"{scope}/{gone.pid}")
    assert not may_take(f"{scope}/{gone.pid}", working=True)
    assert not may_take(f"{scope}/{os.getpid()}")
    assert not may_take(f"another machine/{gone.pid}")


def test_a_node_that_trips_a_component_fails_alone(tmp_path):
    world = World().converged().runtime({CONFIG: "version = 99"}, "9.0.0", dump="version = 99")
    store.save(tmp_path, "odd", world.raw, {})
    [status] = from_saved([Node(name="odd", driver={"version": "580"})], tmp_path)
    assert (status.state, status.failure.step) == ("failed", "assess the node")


@pytest.mark.parametrize("unit_state", ["enabled", "disabled"])
def test_a_reboot_that_leaves_the_runtime_dead_fails_the_node(unit_state):
    before = status_of(World().converged().load("580.95.05"))
    world = World().converged()
    world.raw["host"]["boot_id"] = "second"
    name = "containerd.service"
    world.raw["runtime"] = runtime_section({name: unit(name, unit_state, "failed")})
    assert "worse off" in verify.failure(status_of(world), before, before.plan.changes).cause


def test_a_node_with_an_upgrade_due_is_in_service_and_one_with_a_split_driver_is_not():
    world = World().converged().offer(ubuntu_driver("595.91.07"))
    world.offer_prebuilt(KERNEL, "595.91.07", "595-server-open")
    due = Status(Node(name="n"), facts=world.facts(), plan=world.plan(driver={"version": "595"}))
    assert due.plan.changes
    assert verify.outage(due) is None

    world = World().converged().load("580.95.05")
    world.raw["smi"]["query"] = {"rc": 18, "out": "Driver/library version mismatch", "err": ""}
    assert "loaded 580.95.05" in verify.outage(status_of(world))
