"""A Node is drained before it is disrupted, and uncordoned once the cluster sees its GPUs."""

import json

import pytest

from tests.loop.fakes.machine import NEW, OLD

TURN = ("note", "cordon", "evict", "transact", "reboot", "uncordon")


@pytest.fixture
def fleet(upgrading):
    fleet = upgrading(2)
    fleet.join_kubernetes().start_pod("gpu01", "trainer")
    return fleet


def test_what_is_owed_is_journalled_before_the_cordon_and_cleared_after_it_is_lifted(fleet):
    assert fleet.apply().states == ["changed", "changed"]
    # The second note renews the lock, since the reboot has taken a minute.
    expected = [*TURN[:-1], "note", "uncordon", "unlock"]
    assert fleet.history.of("gpu01", *expected) == expected
    assert (fleet.api.cordoned, fleet["gpu01"].journal["turn"]) == (set(), None)
    assert fleet.api.nodes["gpu01"]["metadata"]["annotations"] == {}


def test_the_journal_and_the_cordon_keep_their_formats(fleet):
    fleet["gpu01"].failing.add("transact")
    fleet.apply()
    [entry] = fleet["gpu01"].journal["entries"]
    assert fleet["gpu01"].journal["turn"] == {
        "after": True,
        "node": {"ready": True, "gpus": {"nvidia.com/gpu": 4}, "tells_boot": True},
        "run": entry["run"],
    }
    note = fleet.api.nodes["gpu01"]["metadata"]["annotations"]["provisioner/cordon"]
    assert json.loads(note) == {"version": 1, "owner": entry["owner"]}
    assert fleet.api.cordoned == {"gpu01"}


def test_no_pod_is_evicted_until_each_one_could_be(fleet):
    fleet.api.start_pod("gpu01", "database")
    fleet.api.protected.add("database")
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting", "changed"], {"gpu01": "rollout.drain"})
    assert "default/database" in result["gpu01"].wait_reason.summary
    assert fleet.history.of("gpu01", "cordon", "evict", "transact") == []
    assert fleet["gpu01"].journal["turn"] is None


def test_the_lock_is_renewed_throughout_a_long_drain(fleet):
    fleet.api.protected.add("trainer")
    fleet.apply(limit=["gpu01"])
    assert 600 <= fleet.clock.monotonic() < 610
    assert len(fleet.history.of("gpu01", "note")) >= 10


def test_a_drain_that_is_refused_halfway_is_undone(fleet):
    fleet.history.before("gpu01", "cordon", lambda: fleet.api.protected.add("trainer"))
    assert fleet.apply().held == {"gpu01": "rollout.drain"}
    assert (fleet.api.cordoned, fleet["gpu01"].installed) == (set(), OLD)


@pytest.mark.parametrize(
    ("pod", "setting"),
    [({"owner": None}, "force"), ({"volumes": [{"emptyDir": {}}]}, "delete_emptydir")],
)
def test_a_pod_that_would_lose_something_needs_a_setting(fleet, pod, setting):
    fleet.api.start_pod("gpu01", "notebook", **pod)
    assert f"rollout.drain.{setting}" in fleet.apply()["gpu01"].wait_reason.summary
    fleet.settings["rollout"] = {"drain": {setting: True}}
    assert fleet.apply().states == ["changed", "ok"]


def test_a_job_that_the_drain_does_not_end_keeps_the_node_as_it_was(fleet):
    fleet.api.start_pod("gpu01", "agent", owner="DaemonSet")
    assert fleet.apply().held == {"gpu01": "rollout.busy"}
    assert (fleet.api.cordoned, fleet["gpu01"].installed) == (set(), OLD)


def test_a_node_is_not_drained_while_its_mig_layout_changes(fleet):
    fleet.api.nodes["gpu01"]["metadata"]["labels"]["nvidia.com/mig.config.state"] = "pending"
    assert "mig-manager" in fleet.apply()["gpu01"].wait_reason.summary


def test_anothers_cordon_counts_against_the_budget_and_is_never_lifted(fleet):
    fleet.api.nodes["gpu02"]["spec"]["unschedulable"] = True
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting", "changed"], {"gpu01": "rollout.halted"})
    assert fleet.api.cordoned == {"gpu02"}


def test_a_node_that_goes_down_during_the_rollout_uses_up_the_budget(upgrading):
    fleet = upgrading(3)
    api = fleet.join_kubernetes()
    fleet.history.before("gpu01", "reboot", lambda: api.make_not_ready("gpu03"))
    assert fleet.apply(limit=["gpu01", "gpu02"]).held == {"gpu02": "rollout.halted"}


def test_a_node_outside_the_inventory_does_not_count(fleet):
    fleet.api.join("cpu01")
    fleet.api.make_not_ready("cpu01")
    assert fleet.apply().exit_code == 0


def test_a_node_stays_cordoned_until_its_kubelet_has_reported(fleet):
    fleet.history.before("gpu01", "reboot", lambda: fleet.api.silent.add("gpu01"))
    result = fleet.apply()
    assert result["gpu01"].failure.step == "return to service"
    assert (fleet.api.cordoned, result.held) == ({"gpu01"}, {"gpu02": "rollout.halted"})

    fleet.api.silent.clear()
    assert fleet.apply().states == ["ok", "changed"]
    assert (fleet.api.cordoned, fleet["gpu01"].reboots) == (set(), 1)


def test_a_node_may_be_returned_outside_the_window_and_without_permission(fleet):
    fleet.history.before("gpu01", "reboot", lambda: fleet.api.silent.add("gpu01"))
    fleet.apply()
    fleet.api.silent.clear()
    fleet.settings["rollout"] = {"window": {"days": ["mon"]}}
    assert fleet.apply("safe").states == ["ok", "waiting"]
    assert fleet.api.cordoned == set()


def test_no_node_is_disrupted_while_the_cluster_cannot_be_read(fleet):
    fleet.api.is_reachable = False
    assert fleet.apply().held == {"gpu01": "rollout.drain", "gpu02": "rollout.drain"}
    assert fleet.history.nodes("transact") == []


def test_a_cluster_that_is_lost_during_a_turn_fails_the_node_and_the_debt_is_kept(fleet):
    fleet.history.before("gpu01", "reboot", lambda: setattr(fleet.api, "is_reachable", False))
    result = fleet.apply()
    assert result["gpu01"].failure.step == "reach the cluster"
    assert result.held == {"gpu02": "rollout.drain"}
    assert (fleet["gpu01"].loaded, fleet["gpu01"].journal["turn"]["after"]) == (NEW, True)


def test_a_node_that_has_not_joined_is_not_drained(fleet):
    del fleet.api.nodes["gpu02"]
    assert fleet.apply().exit_code == 0
    assert fleet.history.of("gpu02", *TURN) == ["transact", "reboot"]


def test_a_debt_to_a_node_that_has_left_the_cluster_is_not_forgotten(fleet):
    fleet["gpu01"].failing.add("transact")
    fleet.apply()
    fleet["gpu01"].failing.clear()
    del fleet.api.nodes["gpu01"]
    assert "may be cordoned" in fleet.apply(ignore_busy=True)["gpu01"].failure.cause


def test_the_control_plane_goes_one_at_a_time_whatever_the_budget(upgrading):
    fleet = upgrading(4, rollout={"max_unavailable": 4})
    api = fleet.join_kubernetes()
    for name in fleet.machines:
        api.make_control_plane(name)
    assert fleet.apply().exit_code == 0
    assert fleet.most_in_turn() == 1


def test_the_control_plane_waits_while_another_of_it_is_down(fleet):
    fleet.api.join("cpu01")
    fleet.api.make_not_ready("cpu01")
    for name in ("gpu01", "cpu01"):
        fleet.api.make_control_plane(name)
    result = fleet.apply()
    assert "Node cpu01 is not Ready" in result["gpu01"].wait_reason.summary
    assert result.states == ["waiting", "changed"]
