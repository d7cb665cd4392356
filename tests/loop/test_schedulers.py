"""What the loop promises to any scheduler, and to several on one node."""

import pytest

from tests.loop.fakes.machine import OLD
from tests.loop.fakes.scheduler import FakeScheduler


@pytest.fixture
def fleet(upgrading):
    fleet = upgrading(2)
    fleet.schedulers = [FakeScheduler("first", fleet), FakeScheduler("second", fleet)]
    return fleet


def test_each_step_is_taken_with_every_scheduler_before_the_next(fleet):
    fleet["gpu01"].jobs = ["train.py"]
    assert fleet.apply(limit=["gpu01"]).states == ["changed"]
    expected = [
        *("lock", "note", "first take_out", "second take_out", "transact", "reboot"),
        *("first await_ready", "second await_ready", "first put_back", "second put_back"),
        "unlock",
    ]
    events = fleet.history.of("gpu01", *expected)
    # Later notes only renew the lock.
    assert events[:2] + [event for event in events[2:] if event != "note"] == expected


def test_a_node_that_one_scheduler_will_not_release_is_given_back_to_all(fleet):
    first, second = fleet.schedulers
    second.blocking.add("gpu01")
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting", "changed"], {"gpu01": "rollout.drain"})
    assert first.closed_by_us == second.closed_by_us == set()
    assert (fleet["gpu01"].installed, fleet["gpu01"].journal["turn"]) == (OLD, None)


@pytest.mark.parametrize("step", ["take_out", "await_ready", "put_back"])
def test_a_step_that_fails_halts_the_rollout_and_the_next_run_finishes(fleet, step):
    first, second = fleet.schedulers
    second.failing.add(step)
    result = fleet.apply()
    assert (result["gpu01"].failure.step, result.held) == (step, {"gpu02": "rollout.halted"})
    assert fleet["gpu01"].journal["turn"].keys() == {"after", "first", "second", "purpose", "run"}
    second.failing.clear()
    assert fleet.apply().exit_code == 0
    assert first.closed_by_us == second.closed_by_us == set()


def test_what_the_first_run_saw_before_the_change_is_kept_by_the_next(fleet):
    machine = fleet["gpu01"]
    machine.failing.add("transact")
    fleet.apply()
    machine.perform("reboot")
    fleet.apply()
    assert machine.journal["turn"]["first"] == {"boot": "gpu01-boot"}


def test_a_node_that_any_scheduler_has_closed_counts_against_the_budget(fleet):
    fleet.schedulers[0].closed_by_others.add("gpu02")
    assert fleet.apply().held == {"gpu01": "rollout.halted"}


def test_no_node_is_disrupted_while_any_scheduler_cannot_be_read(fleet):
    fleet.schedulers[0].is_readable = False
    assert "first does not answer" in fleet.apply()["gpu01"].wait_reason.summary
    assert fleet.history.nodes("transact") == []


def test_a_node_that_is_paused_in_the_middle_of_a_turn_is_not_given_back(fleet):
    fleet.schedulers[0].failing.add("put_back")
    fleet.apply()
    fleet.schedulers[0].failing.clear()
    fleet["gpu01"].edit_journal(paused={"reason": "a demo", "owner": "ana", "since": "noon"})
    assert fleet.apply().states == ["waiting", "waiting"]
    assert fleet.schedulers[0].closed_by_us == {"gpu01"}
