"""`apply --update` over a fleet, while the mirror moves and the controller dies."""

import itertools

import pytest

from provisioner.components.updates.actions import record
from provisioner.remote.shell import UNTOUCHED, Failure
from tests.loop.fakes import machine
from tests.loop.fakes.history import Killed
from tests.loop.fakes.updating import UpdatingMachine
from tests.unit.components.test_kernel_modules import has, module
from tests.unit.updating import META, MODULES, Updatable, release
from tests.unit.world import DRIVER, KERNEL, NEWER, find, ids, ubuntu_driver

KERNEL_UPDATE, SYSTEM_UPDATE = {"update": ["kernel"]}, {"update": ["system"]}
WAY_BACK = f"apt-get remove --ignore-hold --allow-change-held-packages linux-image-{NEWER}`"


@pytest.fixture
def outdated(healthy, monkeypatch):
    """Makes a fleet whose `archive` has a newer kernel and a newer OpenSSL."""
    running = machine._running
    monkeypatch.setattr(record, "packages_ask_for_reboot", lambda: running.machine.asks_for_reboot)

    def make(count=1, **settings):
        fleet = healthy(count, **settings)
        fleet.archive = Updatable().publish_kernel(94).offer({"openssl": "3.0-2"})
        for name in fleet.machines:
            fleet.machines[name] = UpdatingMachine(name, fleet.clock, fleet.archive)
        return fleet

    return make


def kernels(fleet):
    return [each.kernel for each in fleet]


def test_each_node_takes_one_turn_and_a_second_update_changes_nothing(outdated):
    fleet = outdated(3)
    assert fleet.apply(update=["kernel", "system"]).states == ["changed"] * 3
    assert (kernels(fleet), fleet.most_in_turn()) == ([NEWER] * 3, 1)
    assert fleet.history.of("gpu02", "transact", "reboot") == ["transact", "reboot"]
    assert fleet.apply(update=["kernel", "system"]).states == ["ok"] * 3


def test_an_update_needs_permission_and_remediate_makes_none(outdated):
    fleet = outdated(drift={"repair": "safe"})
    assert fleet.apply("restart", **KERNEL_UPDATE).held == {"gpu01": "rollout.permission"}
    assert fleet.apply("safe", **SYSTEM_UPDATE).held == {"gpu01": "rollout.permission"}
    assert fleet.remediate().states == ["ok"]
    assert fleet.history.of("gpu01", "download", "transact") == []


def test_like_nodes_get_one_kernel_although_the_mirror_moves(outdated):
    fleet = outdated(3)
    fleet.history.before("gpu01", "reboot", lambda: fleet.archive.publish_kernel(96))
    assert fleet.apply(**KERNEL_UPDATE).states == ["changed"] * 3
    assert kernels(fleet) == [NEWER] * 3


def test_like_nodes_get_one_openssl_although_the_mirror_moves(outdated):
    fleet = outdated(2)
    fleet["gpu02"].world.held.remove("linux-image-generic")  # so it is asked again later
    fleet.history.before("gpu02", "set_holds", lambda: fleet.archive.offer({"openssl": "3.0-3"}))
    assert fleet.apply(**SYSTEM_UPDATE).states == ["changed"] * 2
    assert [each.world.installed["openssl"] for each in fleet] == ["3.0-2"] * 2


def test_a_version_that_vanishes_is_refused_before_the_turn_and_a_rerun_levels_all(outdated):
    fleet = outdated(2)

    def move_on():
        fleet.archive.publish_kernel(96).withdraw(f"linux-image-{NEWER}")

    fleet.history.before("gpu01", "reboot", move_on)
    result = fleet.apply(**KERNEL_UPDATE)
    assert (result.states, ids(result["gpu02"].plan)) == (["changed", "drifted"], ["updates.gone"])
    assert fleet.history.of("gpu02", "begin_pass") == []
    assert fleet.apply(**KERNEL_UPDATE).states == ["changed"] * 2
    assert kernels(fleet) == [release(96)] * 2


def test_a_node_whose_mirror_lags_is_not_called_up_to_date(outdated):
    fleet = outdated(2)
    fleet["gpu02"].world.offered = Updatable().offered
    assert ids(fleet.apply(**KERNEL_UPDATE)["gpu02"].plan) == ["updates.gone"]
    assert ids(fleet.apply(**SYSTEM_UPDATE)["gpu02"].plan) == ["updates.gone"]


def test_what_a_node_cannot_take_is_still_reported_at_the_end(outdated):
    fleet = outdated()
    fleet.archive.publish_kernel(96, driver=None)
    status = fleet.apply(update=["kernel", "system"])["gpu01"]
    assert (status.state, ids(status.plan)) == ("drifted", ["updates.unavailable"])
    assert (fleet["gpu01"].world.installed["openssl"], kernels(fleet)) == ("3.0-2", [KERNEL])


@pytest.mark.parametrize("is_asked_for", [False, True])
def test_a_system_update_reboots_only_if_a_package_asks(outdated, is_asked_for):
    fleet = outdated()
    node = fleet["gpu01"]
    node.after_transaction = lambda: setattr(node, "asks_for_reboot", is_asked_for)
    assert (fleet.apply(**SYSTEM_UPDATE).states, node.reboots) == (["changed"], int(is_asked_for))


def test_a_reboot_that_is_not_permitted_stays_owed_to_a_person(outdated):
    fleet = outdated(drift={"repair": "safe"})
    node = fleet["gpu01"]
    node.after_transaction = lambda: setattr(node, "asks_for_reboot", True)
    assert fleet.apply("restart", **SYSTEM_UPDATE).held == {"gpu01": "rollout.permission"}
    assert ids(fleet.check()["gpu01"].plan) == ["updates.reboot"]
    assert fleet.remediate().held == {"gpu01": "drift.needs_apply"}
    assert (fleet.apply().states, node.reboots) == (["changed"], 1)


def test_a_dkms_build_that_fails_stops_the_reboot_and_the_rollout(outdated):
    fleet = outdated(2)
    for each in fleet:
        has(each.world, KERNEL, module("zfs", dkms="zfs/2.2", rebuilds=True))

    def fail_the_build():
        has(fleet["gpu01"].world, NEWER, lacks=["zfs"]).raw["kernel"]["headers"].append(NEWER)

    fleet["gpu01"].after_transaction = fail_the_build
    result = fleet.apply(**KERNEL_UPDATE)
    assert result.states == ["failed", "waiting"]
    assert f"dkms install zfs/2.2 -k {NEWER}" in result["gpu01"].failure.cause
    assert (fleet.history.nodes("transact"), fleet.history.nodes("reboot")) == (["gpu01"], [])
    assert result["gpu01"].failure.cause.endswith(WAY_BACK)
    assert find(fleet.check()["gpu01"].plan, "updates.unfit_kernel").summary.endswith(WAY_BACK)


@pytest.mark.parametrize(
    ("update", "kind", "warns"),
    [(KERNEL_UPDATE, "", True), (KERNEL_UPDATE, UNTOUCHED, False), (SYSTEM_UPDATE, "", False)],
)
def test_a_transaction_that_fails_with_a_new_kernel_warns_against_a_reboot(
    outdated, update, kind, warns
):
    def fail():
        raise Failure("dkms: autoinstall failed", kind)

    fleet = outdated()
    fleet["gpu01"].after_transaction = fail
    cause = fleet.apply(**update)["gpu01"].failure.cause
    assert ("DO NOT REBOOT" in cause, cause.endswith(WAY_BACK)) == (warns, warns)


def test_a_system_update_that_loses_a_module_fails_until_that_is_built(outdated):
    fleet = outdated(2)
    world, zfs = fleet["gpu01"].world, module("zfs", dkms="zfs/2.2", rebuilds=True)
    has(world, KERNEL, zfs)
    fleet["gpu01"].after_transaction = lambda: has(world, KERNEL)
    result = fleet.apply(**SYSTEM_UPDATE)
    assert (result.states, "zfs" in result["gpu01"].failure.cause) == (["failed", "waiting"], True)
    has(world, KERNEL, zfs)
    assert fleet.apply(**SYSTEM_UPDATE).exit_code == 0


@pytest.mark.parametrize("rerun", [{}, KERNEL_UPDATE], ids=["apply", "apply --update"])
def test_after_a_kill_at_any_step_one_run_leaves_the_node_whole(outdated, rerun):
    for steps in itertools.count(1):
        fleet = outdated()
        fleet.history.kill_after(steps)
        try:
            fleet.apply(**KERNEL_UPDATE)
            break
        except Killed:
            fleet.history.kill_after(None)
        node = fleet["gpu01"]
        expected = node.world.raw["kernel"]["images"][-1]
        fleet.archive.publish_kernel(96)
        assert fleet.apply(break_lock=True, **rerun).exit_code == 0, steps
        assert node.kernel == (release(96) if rerun else expected), steps
        assert f"linux-image-{node.kernel}" in node.world.held
        assert fleet.check().states == ["ok"], steps
    assert steps > 10


ZFS = module("zfs", dkms="zfs/2.2", rebuilds=True)


def test_a_module_that_both_kernels_have_lost_stops_the_reboot(outdated):
    fleet = outdated()
    world = has(fleet["gpu01"].world, KERNEL, ZFS)
    fleet["gpu01"].after_transaction = lambda: has(has(world, KERNEL), NEWER)
    status = fleet.apply(update=["kernel", "system"])["gpu01"]
    assert (status.state, fleet["gpu01"].reboots) == ("failed", 0)
    assert "zfs" in status.failure.cause


def test_a_second_update_does_not_forget_a_lost_module(outdated):
    fleet = outdated()
    node = fleet["gpu01"]
    has(node.world, KERNEL, ZFS)
    node.after_transaction = lambda: has(node.world, KERNEL)
    assert fleet.apply(**SYSTEM_UPDATE).states == ["failed"]
    fleet.archive.offer({"openssl": "3.0-3"})
    node.asks_for_reboot = True
    assert (fleet.apply(**SYSTEM_UPDATE).states, node.reboots) == (["failed"], 0)


def test_a_module_is_still_missed_after_an_unplanned_reboot(outdated):
    fleet = outdated()
    node = fleet["gpu01"]
    has(node.world, KERNEL, ZFS)

    def fail_the_build():
        has(node.world, NEWER, lacks=["zfs"]).raw["kernel"]["headers"].append(NEWER)

    node.after_transaction = fail_the_build
    assert fleet.apply(**KERNEL_UPDATE).states == ["failed"]
    node.take_effect("reboot")
    assert "updates.module_missing" in ids(fleet.check()["gpu01"].plan)
    has(node.world, NEWER, ZFS)
    assert fleet.apply().exit_code == 0


def test_a_node_keeps_its_exclusions_although_like_nodes_have_none(outdated):
    fleet = outdated(2)
    fleet["gpu02"].world.hidden = [[META, "6.8.0-94.1"]]
    result = fleet.apply(update=["kernel", "system"])
    assert (kernels(fleet), ids(result["gpu02"].plan)) == ([NEWER, KERNEL], ["updates.unavailable"])
    assert fleet["gpu02"].world.installed["openssl"] == "3.0-2"


@pytest.mark.parametrize("has_booted", [False, True])
def test_a_plain_apply_closes_an_update_that_was_cut_off_with_its_packages_whole(
    outdated, has_booted
):
    fleet = outdated()
    node = fleet["gpu01"]

    def fail_at_the_end():
        node.asks_for_reboot = True
        raise machine.StepFailed("a trigger went wrong")

    node.after_transaction = fail_at_the_end
    assert fleet.apply(**SYSTEM_UPDATE).states == ["failed"]
    if has_booted:
        node.take_effect("reboot")
    assert "updates.cut_off" in ids(fleet.check()["gpu01"].plan)
    assert fleet.apply().exit_code == 0
    assert (node.journal["update"]["finished"], node.reboots) == (True, 1)
    assert fleet.check().states == ["ok"]


@pytest.mark.parametrize(("kind", "version"), [("kernel", machine.NEW), ("driver", "595")])
def test_a_run_that_updates_drivers_still_wants_the_branch_after_a_change_of_it(
    upgrading, kind, version
):
    fleet = upgrading(defaults={"kernel": {"upgrade": "never"}})
    status = fleet.apply(update=[kind])["gpu01"]
    assert (fleet["gpu01"].loaded, status.node.driver.version) == (machine.NEW, version)


def test_a_first_driver_is_the_one_that_the_plan_showed_although_the_mirror_moves(outdated):
    fleet = outdated()
    world = fleet["gpu01"].world
    for name in [*ubuntu_driver(DRIVER), MODULES + KERNEL]:
        world.installed.pop(name, None)
        world.held.discard(name)
    world.raw["driver"]["libraries"] = []

    def unpack_the_libraries():
        version = world.installed["nvidia-utils-580-server"].partition("-")[0]
        world.add_libraries(version)
        world.add_kernel(KERNEL, version)

    def publish_a_newer_one():
        fleet.archive.offer(ubuntu_driver("580.200.01"))
        common = "nvidia-kernel-common (>= 580.200.01)"
        fleet.archive.offer({MODULES + KERNEL: "6.8.0-90.2"}, common)
        world.held.remove(META)  # so the node is asked again

    fleet["gpu01"].after_transaction = unpack_the_libraries
    fleet.history.before("gpu01", "lock", publish_a_newer_one)
    status = fleet.apply(update=["driver"])["gpu01"]
    assert (status.state, status.facts.driver.library) == ("changed", DRIVER)
    assert status.plan.findings == ()
    assert fleet.history.of("gpu01", "transact") == ["transact"]
