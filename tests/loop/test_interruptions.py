"""Ctrl-C, and a controller that dies. Running `apply` again is the only recovery."""

import itertools

import pytest

from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD


def interrupt():
    raise KeyboardInterrupt


def test_the_first_ctrl_c_lets_the_node_in_flight_finish_and_starts_no_other(upgrading):
    fleet = upgrading(2)
    fleet.history.before("gpu01", "transact", fleet.winding_down.set)
    result = fleet.apply()
    assert result.states == ["changed", "waiting"]
    assert "told to stop" in result["gpu02"].wait_reason.summary


def test_a_ctrl_c_during_harmless_work_prevents_downloads_and_turns(upgrading):
    fleet = upgrading()
    fleet.winding_down.set()
    assert fleet.apply().held == {"gpu01": "rollout.halted"}
    assert fleet.history.of("gpu01", "download", "lock") == []


def test_the_second_ctrl_c_stops_at_once_and_unlocks(upgrading):
    fleet = upgrading(2)
    fleet.history.before("gpu01", "reboot", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fleet.apply()
    assert fleet.result.states == ["failed", "drifted"]
    assert "interrupted" in fleet.result["gpu01"].failure.cause
    assert fleet.engine.was_reaped
    assert not fleet["gpu01"].is_locked
    assert fleet["gpu01"].journal["disrupted"]
    assert fleet["gpu02"].installed == OLD


def test_an_interruption_ends_the_other_turns_too(upgrading):
    fleet = upgrading(3, rollout={"max_unavailable": 2})
    fleet.history.before("gpu02", "begin_pass", lambda: fleet.engine.cancel.wait(20))
    fleet.history.before("gpu03", "transact", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fleet.apply()
    assert fleet.result.states == ["changed", "failed", "failed"]
    assert fleet["gpu02"].installed == OLD


def test_an_interruption_of_harmless_work_fails_the_nodes_that_had_some(healthy):
    fleet = healthy(2)
    fleet["gpu01"].has_holds = False
    fleet.history.before("gpu01", "set_holds", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fleet.apply()
    assert fleet.result.states == ["failed", "ok"]
    assert not fleet["gpu01"].is_locked


@pytest.mark.parametrize("in_cluster", [False, True])
def test_after_a_kill_at_any_point_a_second_apply_finishes_the_work(upgrading, in_cluster):
    for count in itertools.count():
        fleet = upgrading(2)
        fleet["gpu02"].installed = fleet["gpu02"].loaded = NEW
        fleet["gpu02"].has_persistence = False
        if in_cluster:
            fleet.join_kubernetes().start_pod("gpu01", "trainer")
        fleet.history.kill_after(count)
        try:
            fleet.apply()
        except Killed:
            point = fleet.history.events[-1:]
        else:
            break
        fleet.history.kill_after(None)
        fleet.clock.sleep(3600)  # the dead run's lock expires

        assert fleet.apply().exit_code == 0, point
        assert (fleet["gpu01"].loaded, fleet["gpu01"].reboots) == (NEW, 1), point
        assert fleet["gpu02"].has_persistence, point
        for machine in fleet:
            assert not machine.journal.get("turn"), point
        assert fleet.most_in_turn() == 1 or not in_cluster, point
        assert not (fleet.api and fleet.api.cordoned), point
    assert count > 15
