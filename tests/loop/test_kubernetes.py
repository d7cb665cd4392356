"""A Node is drained before it is disrupted, and uncordoned once the cluster sees its GPUs."""

import json
from unittest.mock import ANY

import pytest

from provisioner.cluster.client.errors import ClusterError, Reason
from tests.loop.fakes.api_server import refusal
from tests.loop.fakes.machine import NEW, OLD
from tests.loop.test_slurm import later

TURN = ("note", "cordon", "evict", "transact", "reboot", "uncordon")
DENIED = 'admission webhook "example.com" denied the request'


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
        "purpose": {
            "disruption": "reboot",
            "reason": ANY,
            "run_reason": "",
            "findings": "driver.version",
            "old_driver": OLD,
            "new_driver": NEW,
            **dict.fromkeys(("old_kernel", "new_kernel", "old_toolkit", "new_toolkit"), ANY),
        },
        "run": entry["run"],
    }
    note = fleet.api.nodes["gpu01"]["metadata"]["annotations"]["provisioner/cordon"]
    assert json.loads(note) == {"version": 1, "owner": entry["owner"]}
    assert fleet.api.cordoned == {"gpu01"}


def refuse_eviction(fleet, name, error):
    """Start a pod whose every eviction ends in this error."""

    def admit(pod, is_dry_run):
        if pod == name:
            raise error

    fleet.api.start_pod("gpu01", name)
    fleet.api.admit = admit


def test_with_protected_first_a_closed_budget_costs_no_other_pod(fleet):
    fleet.settings["rollout"] = {"drain": {"protected_first": True}}
    fleet.api.start_pod("gpu01", "database")
    fleet.api.protected.add("database")
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting", "changed"], {"gpu01": "rollout.drain"})
    assert "a disruption budget did not let default/database" in result["gpu01"].wait_reason.summary
    assert fleet.history.of("gpu01", "evict", "transact") == []
    assert (fleet["gpu01"].journal["turn"], fleet.api.cordoned) == (None, set())


@pytest.mark.parametrize("protected_first", [False, True])
def test_a_budget_that_opens_after_the_cordon_does_not_block(fleet, protected_first):
    fleet.settings["rollout"] = {"drain": {"protected_first": protected_first}}
    fleet.api.start_pod("gpu01", "primary")
    fleet.api.protected.add("primary")
    fleet.history.before("gpu01", "cordon", fleet.api.protected.clear)
    assert fleet.apply().states == ["changed", "changed"]


def test_a_budget_that_opens_after_the_other_pods_have_left_does_not_block(fleet):
    fleet.api.start_pod("gpu01", "instance-manager")
    fleet.api.protected.add("instance-manager")
    fleet.history.before("gpu01", "evict", fleet.api.protected.clear)
    assert fleet.apply().states == ["changed", "changed"]


def test_a_vm_whose_eviction_is_always_refused_leaves_by_migrating(fleet):
    def admit(pod, is_dry_run):
        if pod == "vm":
            if not is_dry_run:
                fleet.api.end_pod("vm", "migrate")
            raise refusal(429, f"{DENIED}: Eviction triggered evacuation of VMI")

    fleet.api.start_pod("gpu01", "vm")
    fleet.api.admit = admit
    assert fleet.apply().states == ["changed", "changed"]
    assert fleet.history.of("gpu01", "cordon", "migrate", "evict") == ["cordon", "migrate", "evict"]


@pytest.mark.parametrize(
    ("error", "words", "is_retried"),
    [
        (ClusterError("no answer", Reason.TIMEOUT), "the API server did not answer", True),
        (refusal(504, "too slow", reason="Timeout"), "the API server did not answer", True),
        (refusal(500, "etcdserver: leader changed"), "the API server failed", True),
        (refusal(503, "shutting down"), "the API server failed", True),
        (refusal(429, "Too many requests"), "the API server throttled", True),
        (refusal(429, f"{DENIED}: VMI a is not live-migratable"), "not live-migratable", True),
        (refusal(500, "has more than one PodDisruptionBudget"), "more than one disruption", False),
        (refusal(500, f"{DENIED}: never"), "was refused (admission webhook", False),
        (refusal(403, "a policy forbids it"), "was refused (a policy", False),
    ],
)
def test_an_obstacle_that_no_eviction_removes_is_named_and_costs_no_pod(
    fleet, error, words, is_retried
):
    refuse_eviction(fleet, "stuck", error)
    status = fleet.apply(limit=["gpu01"])["gpu01"]
    assert words in status.wait_reason.summary
    assert "a disruption budget did not" not in status.wait_reason.summary
    assert (fleet.history.of("gpu01", "evict", "transact"), fleet.api.cordoned) == ([], set())
    assert (fleet.clock.monotonic() >= 600) == is_retried


def test_a_pod_whose_namespace_is_being_deleted_is_waited_for(fleet):
    details = {"causes": [{"reason": "NamespaceTerminating"}]}
    refuse_eviction(fleet, "doomed", refusal(403, "terminating", details=details))

    def end_at_the_next_renewal():
        fleet.history.before("gpu01", "note", lambda: fleet.api.end_pod("doomed", "delete"))

    fleet.history.before("gpu01", "cordon", end_at_the_next_renewal)
    assert fleet.apply().states == ["changed", "changed"]


def test_a_missing_right_to_evict_fails_the_node_before_the_cordon(fleet):
    refuse_eviction(fleet, "any", refusal(403, 'pods "any" is forbidden: User "me" cannot'))
    assert "lacks a right" in fleet.apply()["gpu01"].failure.cause
    assert fleet.history.nodes("cordon") == []


@pytest.mark.parametrize("event", ["evict", "reboot"])
def test_a_turn_outlasts_a_short_outage_of_the_api_server(fleet, event):
    sleep = fleet.clock.sleep

    def sleep_and_recover(seconds):
        sleep(seconds)
        if seconds < 1:  # the first pause of a wait for the cluster
            fleet.api.is_reachable = True

    fleet.clock.sleep = sleep_and_recover
    fleet.history.before("gpu01", event, lambda: setattr(fleet.api, "is_reachable", False))
    assert fleet.apply().states == ["changed", "changed"]


def test_a_node_that_breaks_while_its_uncordon_waits_for_the_api_server_stays_cordoned(fleet):
    def fall_silent():
        fleet.api.is_reachable = False
        later(fleet, 30, lambda: setattr(fleet["gpu01"], "loaded", None))
        later(fleet, 100, lambda: setattr(fleet.api, "is_reachable", True))

    def after_the_last_probe():
        fleet.history.before("gpu01", "probe", fall_silent)

    fleet.history.before("gpu01", "reboot", after_the_last_probe)
    assert fleet.apply().states == ["drifted", "waiting"]
    assert fleet.api.cordoned == {"gpu01"}


def test_a_cordon_that_is_lifted_during_the_drain_is_put_back(fleet):
    def uncordon():
        fleet.api.nodes["gpu01"]["spec"].clear()

    fleet.history.before("gpu01", "evict", uncordon)
    fleet.apply()
    assert fleet.history.of("gpu01", "cordon", "transact") == ["cordon", "cordon", "transact"]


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


def publish_slice(api, uid, count):
    spec = {
        "driver": "gpu.nvidia.com",
        "nodeName": "gpu01",
        "pool": {"name": "gpu01", "generation": 1},
        "devices": [{"name": f"gpu-{index}"} for index in range(count)],
    }
    api.slices = [{"metadata": {"uid": uid}, "spec": spec}]


@pytest.mark.parametrize(
    ("uid", "count", "fault"),
    [
        ("old", 4, "from before the reboot"),
        ("new", 0, "0 of 4 gpu.nvidia.com/gpu"),
        ("new", 3, "3 of 4 gpu.nvidia.com/gpu"),
    ],
)
def test_a_dra_node_needs_new_slices_with_as_many_devices(fleet, uid, count, fault):
    publish_slice(fleet.api, "old", 4)
    fleet.history.before("gpu01", "reboot", lambda: publish_slice(fleet.api, uid, count))
    result = fleet.apply()
    assert fault in result["gpu01"].failure.cause
    assert (fleet.api.cordoned, result.held) == ({"gpu01"}, {"gpu02": "rollout.halted"})

    publish_slice(fleet.api, "newer", 4)
    assert (fleet.apply().states, fleet.api.cordoned) == (["ok", "changed"], set())


def test_slices_are_not_stale_if_the_turn_ends_without_a_reboot(fleet):
    publish_slice(fleet.api, "old", 4)
    fleet["gpu01"].failing.add("transact")
    fleet.apply(limit=["gpu01"])
    fleet["gpu01"].failing.clear()
    fleet.driver = "580"
    assert fleet.apply(limit=["gpu01"]).exit_code == 0
    assert (fleet["gpu01"].reboots, fleet.api.cordoned) == (0, set())


@pytest.mark.parametrize(
    ("resource", "exit_code"), [("nvidia.com/hostdev", 0), ("nvidia.com/GH100_H100L_94GB", 1)]
)
def test_of_what_an_earlier_release_recorded_only_gpus_are_waited_for(fleet, resource, exit_code):
    fleet.history.before("gpu01", "reboot", lambda: fleet.api.silent.add("gpu01"))
    fleet.apply()
    fleet.api.silent.clear()
    journal = fleet["gpu01"].journal
    journal["turn"]["node"]["gpus"][resource] = 8
    fleet["gpu01"].files["journal.json"] = json.dumps(journal)
    assert fleet.apply(limit=["gpu01"]).exit_code == exit_code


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
