"""The order of a run, and what it may do with each permission."""

import pytest

from tests.loop.fakes.machine import NEW, OLD

STEPS = ("set_holds", "set_persistence", "transact", "reboot")


def test_a_converged_node_is_never_locked_or_changed(healthy):
    fleet = healthy()
    assert fleet.apply().states == ["ok"]
    # The first run only notes how many GPUs there are.
    assert fleet.history.of("gpu01") == ["probe", "unlock"]
    assert fleet.apply().exit_code == 0
    assert fleet.history.of("gpu01") == ["probe", "unlock", "probe"]


def test_an_upgrade_is_downloaded_then_installed_then_booted_under_one_lock(upgrading):
    fleet = upgrading()
    result = fleet.apply()
    events = fleet.history.of("gpu01", "download", "lock", "unlock", *STEPS)
    assert events == ["download", "lock", "transact", "reboot", "unlock"]
    assert [change.fix.step for change in result["gpu01"].done] == ["transact", "reboot"]
    assert (result.states, fleet["gpu01"].loaded) == (["changed"], NEW)
    journal = fleet["gpu01"].journal
    assert [entry["outcome"] for entry in journal["entries"]] == ["done", "done"]
    assert journal["intent"] == fleet.inventory().nodes["gpu01"].intent
    assert not journal["disrupted"]
    assert not fleet["gpu01"].is_locked
    assert fleet.apply().states == ["ok"]


def test_harmless_work_is_done_everywhere_before_any_node_is_disrupted(healthy):
    fleet = healthy(3)
    for machine in fleet:
        machine.has_holds = machine.has_persistence = False
    assert fleet.apply().states == ["changed"] * 3
    steps = [event for _, event in fleet.history.events if event in STEPS]
    assert steps == ["set_holds"] * 3 + ["set_persistence"] * 3


def test_every_download_comes_before_the_first_turn(upgrading):
    fleet = upgrading(3)
    fleet.apply()
    events = [event for _, event in fleet.history.events if event in ("download", "transact")]
    # Each is checked again just before its turn, while it is still in service.
    assert events == ["download"] * 3 + ["download", "transact"] * 3


def test_a_node_whose_download_fails_gets_no_turn_and_stops_no_other(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].failing.add("download")
    result = fleet.apply()
    assert result.states == ["failed", "changed"]
    assert result["gpu01"].failure.step == "download packages"
    assert fleet["gpu01"].installed == OLD


def test_an_unreachable_node_does_not_stop_harmless_work_on_the_others(healthy):
    fleet = healthy(2)
    fleet["gpu01"].is_reachable = False
    fleet["gpu02"].has_holds = False
    result = fleet.apply()
    assert (result.states, result.exit_code) == (["unreachable", "changed"], 1)


def test_two_names_of_one_machine_are_not_both_worked_on(upgrading):
    fleet = upgrading(2)
    fleet["gpu02"].boot_id = fleet["gpu01"].boot_id
    assert "same machine as gpu01" in fleet.apply()["gpu02"].failure.cause
    assert fleet.history.nodes("transact") == ["gpu01"]


@pytest.mark.parametrize(
    ("allow", "steps", "held"),
    [
        ("safe", ["set_holds"], {"gpu01": "rollout.permission", "gpu02": "rollout.permission"}),
        ("restart", ["set_holds", "set_persistence"], {"gpu02": "rollout.permission"}),
        ("reboot", ["set_holds", "set_persistence", "reboot"], {}),
    ],
)
def test_nothing_is_done_beyond_the_level_that_is_allowed(healthy, allow, steps, held):
    fleet = healthy(2)
    fleet["gpu01"].has_holds = fleet["gpu01"].has_persistence = False
    fleet["gpu02"].loaded = None
    result = fleet.apply(allow)
    assert [event for _, event in fleet.history.events if event in STEPS] == steps
    assert (result.held, result.exit_code) == (held, 4 if held else 0)


def test_a_node_that_waits_for_permission_is_told_which_and_is_not_touched(upgrading):
    fleet = upgrading()
    assert "--allow reboot" in fleet.apply("restart")["gpu01"].wait_reason.summary
    assert set(fleet.history.of("gpu01")) == {"probe", "ask"}


def test_busy_gpus_are_not_disrupted_unless_that_is_asked_for(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].jobs = ["train.py"]
    result = fleet.apply()
    assert (result.held, result.states) == ({"gpu01": "rollout.busy"}, ["waiting", "changed"])
    assert fleet["gpu01"].installed == OLD
    assert fleet.apply(ignore_busy=True).states == ["changed", "ok"]


def test_a_job_that_starts_while_the_node_waits_for_its_turn_is_seen(upgrading):
    fleet = upgrading(2)
    fleet.history.before("gpu01", "reboot", lambda: fleet["gpu02"].jobs.append("train.py"))
    assert fleet.apply().held == {"gpu02": "rollout.busy"}
    assert fleet["gpu02"].installed == OLD


def test_a_job_that_starts_before_the_reboot_prevents_it_and_the_node_keeps_its_slot(upgrading):
    fleet = upgrading(2)
    fleet.history.before("gpu01", "reboot", lambda: fleet["gpu01"].jobs.append("train.py"))
    assert fleet.apply().held == {"gpu01": "rollout.busy", "gpu02": "rollout.halted"}
    assert (fleet["gpu01"].reboots, fleet["gpu02"].installed) == (0, OLD)


def test_the_controller_does_not_reboot_itself(healthy):
    fleet = healthy()
    fleet["gpu01"].loaded = None
    with open("/proc/sys/kernel/random/boot_id") as own:
        fleet["gpu01"].boot_id = own.read().strip()
    assert fleet.apply().held == {"gpu01": "rollout.controller"}
    assert fleet["gpu01"].reboots == 0


def test_a_change_with_no_way_back_needs_its_own_flag(upgrading):
    fleet = upgrading()
    fleet["gpu01"].can_roll_back = False
    assert "--no-rollback" in fleet.apply()["gpu01"].wait_reason.summary
    assert fleet["gpu01"].installed == OLD
    assert fleet.apply(no_rollback=True).states == ["changed"]


def test_a_node_that_is_paused_while_it_waits_for_its_turn_is_left_alone(upgrading):
    fleet = upgrading(3)
    pause = {"reason": "a demo", "owner": "ana", "since": "noon"}
    fleet.history.before("gpu01", "reboot", lambda: fleet["gpu02"].edit_journal(paused=pause))
    assert fleet.apply().states == ["changed", "waiting", "changed"]
    assert fleet["gpu02"].installed == OLD


def test_outside_the_window_only_harmless_work_is_done(healthy):
    fleet = healthy(rollout={"window": {"days": ["sun"]}})
    fleet["gpu01"].has_holds = fleet["gpu01"].has_persistence = False
    assert fleet.apply().held == {"gpu01": "rollout.window"}
    assert fleet.history.of("gpu01", *STEPS) == ["set_holds"]
    fleet.clock.sleep(24 * 3600)
    assert fleet.apply().states == ["changed"]


def test_when_the_window_closes_the_node_in_flight_finishes_and_no_other_starts(upgrading):
    fleet = upgrading(2, rollout={"window": {"from": "11:00", "to": "13:00"}})
    fleet.history.before("gpu01", "transact", lambda: fleet.clock.sleep(3600))
    result = fleet.apply()
    assert (result.states, result.held) == (["changed", "waiting"], {"gpu02": "rollout.window"})


def test_a_change_that_needs_the_gpus_waits_for_the_reboot_into_a_new_driver(upgrading):
    fleet = upgrading()
    fleet["gpu01"].has_persistence = False
    assert fleet.apply().states == ["changed"]
    assert fleet.history.of("gpu01", *STEPS) == ["transact", "reboot", "set_persistence"]
