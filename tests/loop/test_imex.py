"""An IMEX domain takes one turn, and no `apply` is green until its peers are connected."""

import pytest

from tests.loop.fakes.imex import Rack
from tests.loop.remediating import remediate
from tests.loop.test_quarantine import ALWAYS
from tests.loop.test_turn import with_scheduler


@pytest.fixture
def rebooting(healthy):
    """Three trays under a scheduler, none of whose daemons can run before its reboot."""
    fleet = healthy(3, rollout={"max_unavailable": 3})
    fleet.rack = Rack(fleet)
    with_scheduler(fleet)
    for machine in fleet:
        machine.loaded = None
    return fleet


def test_a_rack_comes_up_in_one_apply(rebooting):
    result = rebooting.apply()
    assert (result.states, rebooting.most_in_turn()) == (["changed"] * 3, 3)
    assert rebooting.check().states == ["ok"] * 3


def test_a_refusal_from_before_the_last_restart_is_waited_out(rebooting):
    rebooting.rack.before_connecting = "!V!"
    assert rebooting.apply().states == ["changed"] * 3


def test_an_apply_is_not_green_until_the_domain_is_connected(rebooting):
    rebooting.rack.cut_off.add("gpu03")
    result = rebooting.apply_in_simulated_time()
    assert (result.exit_code, result.states) == (1, ["failed"] * 3)
    assert [machine.reboots for machine in rebooting] == [1, 1, 1]
    assert "gpu03 (gpu03): not reachable" in result["gpu01"].failure.cause


def test_a_domain_that_came_unconnected_returns_but_is_not_green(healthy):
    fleet = healthy(3, rollout={"max_unavailable": 3})
    rack, scheduler = Rack(fleet), with_scheduler(fleet)
    rack.cut_off.add("gpu03")
    fleet["gpu01"].has_persistence = False
    result = fleet.apply()
    assert (result.exit_code, result.states) == (3, ["drifted"] * 3)
    assert not any(status.is_unfinished or status.is_down for status in result.values())
    assert scheduler.closed_by_us == set()


def test_a_limit_does_not_make_the_domain_smaller(rebooting):
    reason = rebooting.apply(limit=["gpu01"])["gpu01"].wait_reason
    assert "--limit would split the IMEX domain rack-a" in reason.summary
    assert rebooting.apply().states == ["changed"] * 3


def test_a_domain_that_was_connected_returns_only_once_it_is_again(healthy):
    fleet = healthy(3, rollout={"max_unavailable": 3})
    rack, scheduler = Rack(fleet), with_scheduler(fleet)
    fleet.clock.sleep(60)
    for machine in fleet:
        machine.has_persistence = False
    fleet.history.before("gpu03", "set_persistence", lambda: rack.cut_off.add("gpu03"))
    result = fleet.apply_in_simulated_time()
    assert "is not connected" in result["gpu01"].failure.cause
    assert scheduler.closed_by_us == set(fleet.machines)

    rack.cut_off.clear()
    assert (fleet.apply_in_simulated_time().exit_code, scheduler.closed_by_us) == (0, set())


def test_a_lost_peer_takes_no_healthy_node_out_and_restarts_none(healthy):
    fleet = healthy(3, drift={"quarantine": True, "repair": "reboot"}, rollout=dict(ALWAYS))
    Rack(fleet)
    api = fleet.join_kubernetes()
    fleet["gpu03"].is_reachable = False
    result = remediate(fleet)
    assert result.states == ["drifted", "drifted", "unreachable"]
    assert not any(status.done for status in result.values())
    assert api.cordoned == set()

    fleet.settings["nodes"] = {"gpu03": {"out_of_service": "RMA 4711"}}
    assert fleet.check().states == ["ok", "ok"]
