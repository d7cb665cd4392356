"""A node's IMEX peers never hold up its turn, and yet no `apply` is green without them."""

import pytest

from tests.loop.fakes.imex import Rack
from tests.loop.remediating import remediate
from tests.loop.test_quarantine import ALWAYS
from tests.loop.test_turn import with_scheduler


@pytest.fixture
def rebooting(healthy):
    """Three trays under a scheduler, none of whose daemons can run before its reboot."""
    fleet = healthy(3)
    fleet.rack = Rack(fleet)
    with_scheduler(fleet)
    for machine in fleet:
        machine.loaded = None
    return fleet


def test_a_rack_comes_up_node_by_node_in_one_apply(rebooting):
    result = rebooting.apply()
    assert (result.states, rebooting.most_in_turn()) == (["changed"] * 3, 1)
    assert rebooting.check().states == ["ok"] * 3


def test_a_refusal_from_before_the_last_restart_is_waited_out(rebooting):
    rebooting.rack.before_connecting = "!V!"
    assert rebooting.apply().states == ["changed"] * 3


def test_an_apply_is_not_green_until_the_domain_is_connected(rebooting):
    rebooting.rack.cut_off.add("gpu03")
    result = rebooting.apply()
    assert (result.exit_code, result.states) == (3, ["drifted"] * 3)
    assert [machine.reboots for machine in rebooting] == [1, 1, 1]
    assert not any(status.is_unfinished or status.is_down for status in result.values())
    assert "gpu03 (gpu03): not reachable" in result["gpu01"].findings[0].summary


def test_a_limit_does_not_make_the_domain_smaller(rebooting):
    assert rebooting.apply(limit=["gpu01"]).states == ["drifted"]
    assert rebooting.apply().states == ["ok", "changed", "changed"]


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
