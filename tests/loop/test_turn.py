"""A turn keeps to its own node's permission, and survives troubles."""

import json

import pytest

from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD
from tests.loop.fakes.scheduler import FakeScheduler
from tests.loop.test_locks import steal_lock, take_lock

YEAR = 365 * 24 * 3600


def with_scheduler(fleet):
    fleet.schedulers = [FakeScheduler("batch", fleet)]
    return fleet.schedulers[0]


def test_f16_a_yes_grants_each_node_its_own_forecast(upgrading):
    fleet = upgrading(2, rollout={"max_unavailable": 2})
    shown_as_safe = fleet["gpu02"]
    shown_as_safe.installed = shown_as_safe.loaded = NEW
    shown_as_safe.has_holds = False
    result = fleet.apply("safe", prompt=lambda: setattr(shown_as_safe, "loaded", OLD))
    assert (result.states, result.exit_code) == (["changed", "waiting"], 4)
    assert (shown_as_safe.has_holds, shown_as_safe.reboots) == (True, 0)
    assert "more than the plan that was confirmed" in result["gpu02"].wait_reason.summary


def test_f12_a_job_that_starts_after_the_last_probe_sends_the_node_back_as_it_was(upgrading):
    fleet = upgrading(2)
    batch = with_scheduler(fleet)
    fleet.history.before("gpu01", "transact", lambda: fleet["gpu01"].jobs.append("train.py"))
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting", "changed"], {"gpu01": "rollout.busy"})
    assert (fleet["gpu01"].installed, batch.closed_by_us) == (OLD, set())
    assert not fleet["gpu01"].journal["disrupted"]


def test_f14_work_that_fails_before_any_change_gives_the_node_back_and_halts(upgrading):
    fleet = upgrading(2)
    batch = with_scheduler(fleet)
    fleet["gpu01"].refusing.add("transact")
    result = fleet.apply()
    assert (result.states, result.held) == (["failed", "waiting"], {"gpu02": "rollout.halted"})
    assert result["gpu01"].failure.cause == "transact was refused"
    assert (batch.closed_by_us, fleet["gpu01"].journal["turn"]) == (set(), None)


def test_what_goes_wrong_while_a_node_waits_is_found_before_it_leaves_service(upgrading):
    fleet = upgrading(3)
    with_scheduler(fleet)
    fleet.history.before("gpu01", "reboot", lambda: fleet["gpu02"].failing.add("download"))
    assert fleet.apply().states == ["changed", "failed", "changed"]
    assert fleet.history.nodes("batch take_out") == ["gpu01", "gpu03"]


def test_a_node_with_a_missing_gpu_is_never_handed_back_until_a_person_accepts_that(upgrading):
    fleet = upgrading()
    batch = with_scheduler(fleet)
    fleet["gpu01"].after_boot = {"gpus": 3}
    assert [fleet.apply().states, fleet.apply().states] == [["failed"], ["failed"]]
    assert "it stays out of service" in fleet.result["gpu01"].failure.cause
    assert fleet.history.nodes("batch put_back") == []
    fleet.settings["defaults"] = {"gpus": {"count": 3}}
    assert (fleet.apply().exit_code, batch.closed_by_us) == (0, set())


def test_a_gpu_that_is_lost_while_the_scheduler_is_awaited_keeps_the_node_out(upgrading):
    fleet = upgrading()
    with_scheduler(fleet)
    fleet.history.before(
        "gpu01", "batch await_ready", lambda: setattr(fleet["gpu01"], "loaded", None)
    )
    assert fleet.apply().exit_code != 0
    assert fleet.history.nodes("batch put_back") == []


@pytest.fixture
def restarting(healthy):
    fleet = healthy(3)
    for machine in fleet:
        machine.has_persistence = False
    return fleet


@pytest.mark.parametrize("driver", ["580", "595"], ids=["restart", "reboot"])
def test_a_gpu_that_is_lost_before_the_turn_is_not_blamed_on_it(restarting, driver):
    fleet = restarting
    fleet.driver = driver
    fleet.history.before("gpu01", "finish_pass", lambda: setattr(fleet["gpu02"], "gpus", 3))
    assert fleet.apply()["gpu03"].state == "changed"
    assert fleet["gpu02"].has_persistence and not fleet["gpu02"].journal["disrupted"]


@pytest.mark.parametrize("loss", [{"gpus": 3}, {"loaded": None}])
def test_a_node_that_loses_gpus_in_a_restart_fails_and_keeps_the_slot(restarting, loss):
    fleet = restarting
    fleet.history.before("gpu01", "finish_pass", lambda: vars(fleet["gpu01"]).update(loss))
    assert fleet.apply("restart").states == ["failed", "waiting", "waiting"]
    assert fleet.apply("restart", limit=["gpu02"]).held == {"gpu02": "rollout.halted"}
    fleet["gpu01"].gpus = 4
    assert fleet.apply("reboot").exit_code == 0


def test_a_pause_between_the_transaction_and_the_reboot_keeps_the_slot(upgrading):
    fleet = upgrading(2)
    pause = {"reason": "a demo", "owner": "ana", "since": "noon"}
    fleet.history.before("gpu01", "finish_pass", lambda: fleet["gpu01"].edit_journal(paused=pause))
    assert fleet.apply().states == ["waiting", "waiting"]
    assert (fleet["gpu01"].journal["disrupted"], fleet["gpu02"].installed) == (True, OLD)


@pytest.mark.parametrize("last_event", ["reboot", "finish_pass"])
def test_one_apply_settles_a_run_that_was_killed_in_its_last_reboot(healthy, last_event):
    fleet = healthy(drift={"repair": "safe"})
    machine = fleet["gpu01"]
    machine.loaded = None
    fleet.history.before("gpu01", last_event, lambda: fleet.history.kill_after(0))
    with pytest.raises(Killed):
        fleet.apply()
    fleet.history.kill_after(None)
    machine.edit_journal(turn=None)  # the first release recorded none without a cluster or hooks
    assert fleet.apply(break_lock=True).states == ["ok"]
    machine.has_holds = False
    assert (fleet.remediate().states, machine.reboots) == (["changed"], 1)


@pytest.mark.parametrize("break_lock", [False, True])
def test_f04_a_lock_from_a_year_ahead_blocks_nothing(upgrading, break_lock):
    fleet = upgrading()
    expires = int(fleet.clock.now().timestamp()) + YEAR
    lock = {"version": 1, "token": "x", "owner": "ops@other, pid 7", "expires": expires}
    fleet["gpu01"].files["lock.json"] = json.dumps(lock)
    assert fleet.apply(break_lock=break_lock).states == ["changed"]


def test_f04_a_lock_is_broken_on_a_node_that_needs_no_work_too(healthy):
    fleet = healthy()
    take_lock(fleet["gpu01"])
    assert (fleet.apply(break_lock=True).states, fleet["gpu01"].is_locked) == (["ok"], False)


@pytest.mark.parametrize("error", [-YEAR, YEAR])
def test_setting_a_nodes_clock_neither_ends_nor_prolongs_a_lock(upgrading, error):
    fleet = upgrading()
    take_lock(fleet["gpu01"])
    fleet["gpu01"].clock_error = error
    assert fleet.apply().states == ["waiting"]
    fleet.clock.sleep(300)
    assert fleet.apply().states == ["changed"]


def test_a_node_that_cannot_be_unlocked_after_its_turn_is_not_called_changed(upgrading):
    fleet = upgrading()
    batch = with_scheduler(fleet)
    fleet.history.before(
        "gpu01", "batch put_back", lambda: setattr(fleet["gpu01"], "is_disk_full", True)
    )
    assert "is full" in fleet.apply()["gpu01"].failure.cause
    fleet["gpu01"].is_disk_full = False
    assert (fleet.apply().exit_code, batch.closed_by_us) == (0, set())


def test_a_run_that_has_lost_its_lock_does_not_end_the_new_owners_turn(upgrading):
    fleet = upgrading()
    with_scheduler(fleet)
    fleet.history.before("gpu01", "batch put_back", lambda: steal_lock(fleet["gpu01"]))
    fleet.apply()
    assert fleet["gpu01"].journal["turn"]


def test_a_node_that_could_not_be_handed_back_is_not_taken_out(upgrading):
    fleet = upgrading(2, defaults={"gpus": {"count": 4}})
    with_scheduler(fleet)
    fleet["gpu01"].gpus = 3
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting", "changed"], {"gpu01": "rollout.unfit"})
    assert fleet.history.nodes("batch take_out") == ["gpu02"]


def test_a_node_that_went_back_after_a_failure_does_not_halt_the_next_run(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].refusing.add("transact")
    assert fleet.apply().states == ["failed", "waiting"]
    assert fleet.apply(limit=["gpu02"]).states == ["changed"]
