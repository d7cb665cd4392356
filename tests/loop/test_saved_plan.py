"""`apply --plan` does what was reviewed and no more, while nodes drift and the mirror moves."""

import itertools

import pytest

from tests.loop.fakes.gpu_health import GpuFault
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD
from tests.loop.test_turn import with_scheduler
from tests.loop.test_units import in_pairs
from tests.loop.test_updates import kernels, outdated  # noqa: F401
from tests.unit.updating import release
from tests.unit.world import NEWER, TOOLKIT, find, ids

CHANGES = ("set_holds", "set_persistence", "transact", "reset_gpus", "reboot")


def difference(status):
    return find(status.plan, "plan.stale").observed


def test_a_plan_is_carried_out_with_the_reboot_that_it_forecast(upgrading):
    fleet = upgrading(2)
    plan = fleet.plan()
    assert fleet.apply(plan=plan).states == ["changed"] * 2
    assert fleet.history.of("gpu02", *CHANGES) == ["transact", "reboot"]
    assert fleet.apply(plan=plan).states == ["ok"] * 2


def test_a_plan_permits_no_disruption_by_itself(upgrading):
    fleet = upgrading()
    assert fleet.apply("safe", plan=fleet.plan()).held == {"gpu01": "rollout.permission"}
    assert fleet.history.of("gpu01", *CHANGES) == []


def test_a_node_that_has_drifted_waits_untouched_and_the_rest_go_on(upgrading):
    fleet = upgrading(3)
    plan = fleet.plan()
    fleet["gpu01"].has_persistence = False
    result = fleet.apply(plan=plan)
    assert (result.states, result.exit_code) == (["waiting", "changed", "changed"], 4)
    assert difference(result["gpu01"]) == "it would also mend persistence.off"
    assert fleet.history.of("gpu01", "lock", "download") == []


def test_drift_while_a_node_waits_for_its_turn_is_seen_before_it_is_drained(upgrading):
    fleet = upgrading(3)
    with_scheduler(fleet)
    plan = fleet.plan()
    fleet.history.before("gpu01", "reboot", lambda: setattr(fleet["gpu02"], "has_holds", False))
    result = fleet.apply(plan=plan)
    assert result.states == ["changed", "waiting", "changed"]
    assert difference(result["gpu02"]) == "it would also mend pins.missing"
    assert fleet.history.of("gpu02", "batch take_out", *CHANGES) == []


def test_a_stale_member_holds_its_unit_back(upgrading):
    fleet = upgrading(4)
    in_pairs(fleet)
    plan = fleet.plan()
    fleet["gpu02"].has_holds = False
    assert fleet.apply(plan=plan).states == ["waiting", "waiting", "changed", "changed"]
    assert fleet.history.of("gpu01", "batch take_out", *CHANGES) == []


@pytest.mark.parametrize("was_reachable", [True, False])
def test_a_node_for_which_nothing_was_planned_gets_nothing(healthy, was_reachable):
    fleet = healthy()
    fleet["gpu01"].is_reachable = was_reachable
    plan = fleet.plan()
    fleet["gpu01"].is_reachable = True
    assert fleet.apply(plan=plan).states == ["ok"]
    fleet["gpu01"].has_holds = False
    assert "the plan has no change for it" in difference(fleet.apply(plan=plan)["gpu01"])


def test_a_node_that_needs_less_than_its_plan_gets_the_rest(upgrading):
    fleet = upgrading()
    plan = fleet.plan()
    fleet["gpu01"].installed = NEW
    assert fleet.apply(plan=plan).states == ["changed"]
    assert fleet.history.of("gpu01", *CHANGES) == ["reboot"]


def test_a_node_that_someone_has_taken_past_the_plans_driver_is_pointed_out(upgrading):
    fleet = upgrading(2)
    plan = fleet.plan()
    fleet["gpu01"].installed = fleet["gpu01"].loaded = "595.99.02"
    result = fleet.apply(plan=plan)
    assert (result.states, result["gpu02"].findings) == (["ok", "changed"], ())
    warning = find(result["gpu01"].plan, "plan.other_version")
    assert (warning.observed, warning.wanted) == ("595.99.02", NEW)


def test_a_foreseen_pass_stays_covered_while_the_node_waits_for_its_driver(healthy):
    fleet = healthy(defaults={"driver": {"owner": "external"}, "persistence": True, "pin": True})
    machine = fleet["gpu01"]
    machine.loaded, machine.has_holds, machine.has_persistence = None, False, False
    plan = fleet.plan()
    fleet.apply(plan=plan)
    assert fleet.history.of("gpu01", *CHANGES) == ["set_holds"]
    machine.boot()
    assert (fleet.apply(plan=plan).states, machine.has_persistence) == (["changed"], True)
    machine.has_persistence = False
    assert fleet.apply(plan=plan).states == ["waiting"]


def test_no_reboot_loads_a_driver_that_was_not_reviewed(upgrading):
    fleet = upgrading()
    plan = fleet.plan()
    fleet["gpu01"].installed = "595.99.02"
    expected = f"it would get driver 595.99.02, and the plan has {NEW}"
    assert difference(fleet.apply(plan=plan)["gpu01"]) == expected


def test_the_same_finding_at_a_higher_disruption_is_stale(healthy):
    fleet = healthy()
    fleet["gpu01"].health.strike(cured_by="reboot")
    plan = fleet.plan()
    result = fleet.apply(plan=plan)
    assert fleet.history.of("gpu01", *CHANGES) == ["reset_gpus"]
    assert difference(result["gpu01"]) == "it needs the level reboot, and the plan has restart"


def test_a_reboot_that_did_not_help_can_be_planned_again(healthy):
    fleet = healthy()
    machine = fleet["gpu01"]
    machine.loaded, machine.after_boot = None, {"loaded": None}
    assert fleet.apply().states == ["failed"]
    machine.after_boot = {}
    assert fleet.apply(plan=fleet.plan(), retry=True).states == ["waiting"]
    assert fleet.apply(plan=fleet.plan(retry=True), retry=True).states == ["changed"]


def test_a_plan_for_one_gpu_resets_no_other(healthy):
    fleet = healthy()
    fleet["gpu01"].health.strike(gpu=0)
    plan = fleet.plan()
    fleet["gpu01"].health.strike(gpu=1)
    assert "health.xid on 0000:" in difference(fleet.apply(plan=plan)["gpu01"])
    assert fleet.history.of("gpu01", *CHANGES) == []


def test_what_the_plans_own_passes_lead_to_is_covered_and_later_drift_is_not(upgrading):
    fleet = upgrading()
    plan = fleet.plan()
    fleet["gpu01"].after_boot = {"has_holds": False}
    assert fleet.apply(plan=plan).states == ["changed"]
    assert fleet.history.of("gpu01", *CHANGES) == ["transact", "reboot", "set_holds"]
    fleet["gpu01"].has_holds = False
    assert difference(fleet.apply(plan=plan)["gpu01"]) == "it would also mend pins.missing"


@pytest.mark.parametrize("drifts", [False, True])
def test_a_follow_up_that_had_to_wait_is_still_covered_in_the_next_window(upgrading, drifts):
    fleet = upgrading()
    machine = fleet["gpu01"]
    machine.has_holds = False
    plan = fleet.plan()
    fleet.history.before("gpu01", "set_holds", lambda: setattr(machine, "has_persistence", False))
    assert fleet.apply("safe", plan=plan).held == {"gpu01": "rollout.permission"}
    foreseen = {"driver.mismatch", "driver.not_loaded", "kernel.nouveau_loaded"}
    left = {"driver.version", "persistence.off"}
    assert machine.journal["entries"][-1]["follow_ups"] == sorted(foreseen | left)
    if drifts:
        machine.health.strike()
    assert fleet.apply(plan=plan).states == ["waiting" if drifts else "changed"]


def test_another_plan_inherits_no_follow_ups(upgrading):
    fleet = upgrading()
    first = fleet.plan()
    fleet.settings["rollout"] = {"max_failures": 1}
    second = fleet.plan()
    fleet["gpu01"].failing.add("reboot")
    assert fleet.apply(plan=first).states == ["failed"]
    fleet["gpu01"].failing.clear()
    fleet["gpu01"].has_holds = False
    assert "pins.missing" in difference(fleet.apply(plan=second, retry=True)["gpu01"])
    assert fleet.apply(plan=first, retry=True).states == ["changed"]


def test_a_fault_after_the_reboot_is_not_repaired_and_keeps_the_node_out(upgrading):
    fleet = upgrading(2)
    with_scheduler(fleet)
    plan = fleet.plan()
    fleet["gpu01"].health.with_next_boot = [GpuFault("ecc")]
    result = fleet.apply(plan=plan)
    assert "health.ecc" in difference(result["gpu01"])
    assert fleet.history.of("gpu01", "batch put_back", *CHANGES) == ["transact", "reboot"]
    assert (result.exit_code, fleet["gpu02"].installed) == (4, OLD)


def test_a_fault_half_way_does_not_leave_the_node_without_its_reboot(upgrading):
    fleet = upgrading()
    plan = fleet.plan()
    fleet.history.before("gpu01", "transact", lambda: fleet["gpu01"].health.strike())
    assert fleet.apply(plan=plan).states == ["changed"]
    assert fleet["gpu01"].gpus_work


def test_a_plan_is_resumed_after_a_kill_at_any_point(upgrading):
    for count in itertools.count():
        fleet = upgrading()
        with_scheduler(fleet)
        fleet["gpu01"].has_holds = False
        fleet["gpu01"].after_boot = {"has_persistence": False}
        plan = fleet.plan()
        fleet.history.kill_after(count)
        try:
            fleet.apply(plan=plan)
        except Killed:
            fleet.history.kill_after(None)
        else:
            assert count > 15
            return
        fleet.clock.sleep(3600)
        assert fleet.apply(plan=plan).exit_code == 0, fleet.history.events
        assert (fleet["gpu01"].loaded, fleet["gpu01"].has_persistence) == (NEW, True)
        fleet["gpu01"].has_persistence = False
        assert fleet.apply(plan=plan).states == ["waiting"], fleet.history.events


def test_an_update_takes_the_plans_versions_in_every_window(outdated):  # noqa: F811
    fleet = outdated(2)
    plan = fleet.plan(["kernel", "system"])
    fleet.archive.publish_kernel(96).offer({"openssl": "3.0-3"})
    assert fleet.apply(plan=plan, limit=["gpu01"]).states == ["changed"]
    fleet.archive.publish_kernel(98)
    assert fleet.apply(plan=plan).states == ["ok", "changed"]
    assert kernels(fleet) == [NEWER] * 2
    assert [each.world.installed["openssl"] for each in fleet] == ["3.0-2"] * 2


def test_what_an_update_could_not_take_is_still_reported_at_the_end(outdated):  # noqa: F811
    fleet = outdated()
    fleet.archive.publish_kernel(96, driver=None)
    status = fleet.apply(plan=fleet.plan(["kernel", "system"]))["gpu01"]
    assert (status.state, ids(status.plan)) == ("drifted", ["updates.unavailable"])
    assert fleet["gpu01"].world.installed["openssl"] == "3.0-2"


def test_an_update_that_a_later_pass_has_chosen_is_done_in_the_next_window(outdated):  # noqa: F811
    fleet = outdated()
    fleet.archive.offer(dict.fromkeys(TOOLKIT, "1.20.1-1"))
    world = fleet["gpu01"].world
    del world.installed[TOOLKIT[0]]
    plan = fleet.plan(["system"])
    assert plan.by_name["gpu01"].work.chooses_packages_later
    assert fleet.apply(plan=plan).states == ["changed"]
    fleet.archive.offer({"openssl": "3.0-3"})
    assert (fleet.apply(plan=plan).states, world.installed["openssl"]) == (["ok"], "3.0-2")


@pytest.mark.parametrize("during_the_run", [False, True])
def test_a_version_that_has_gone_is_stale_before_the_turn(outdated, during_the_run):  # noqa: F811
    fleet = outdated(2)
    plan = fleet.plan(["kernel"])

    def move_on():
        fleet.archive.publish_kernel(96).withdraw(f"linux-image-{NEWER}")

    if during_the_run:
        fleet.history.before("gpu01", "reboot", move_on)
    else:
        move_on()
    result = fleet.apply(plan=plan)
    assert f"it can no longer get kernel {NEWER}" in difference(result["gpu02"])
    assert (result.exit_code, fleet.history.of("gpu02", "begin_pass")) == (4, [])
    assert release(96) not in kernels(fleet)
