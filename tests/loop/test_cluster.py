"""`cluster apply`'s passes, permission and turns. The findings are given, and not assessed."""

import json
import threading

import pytest

from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.steps import Phase, Step
from provisioner.model.finding import Finding
from tests.loop.fakes.history import Killed
from tests.loop.test_locks import take_lock

PAUSE = {"reason": "a demo", "owner": "ana", "since": "noon"}


def refuse():
    raise ClusterError("refused")


def test_the_phases_run_in_order(cluster):
    cluster.needs("chart", Phase.OPERATOR)
    cluster.needs("labels", Phase.LABELS, "gpu01")
    cluster.needs("namespace", Phase.NAMESPACES)
    assert cluster.apply("safe").exit_code == 0
    assert cluster.ran == ["namespace", "labels", "chart"]


@pytest.mark.parametrize(("gate", "ran"), [(True, []), (False, ["chart"])])
def test_a_change_that_is_not_permitted_holds_up_only_what_builds_on_it(cluster, gate, ran):
    cluster.needs("labels", Phase.LABELS, "gpu01", "restart", gate)
    cluster.needs("chart", Phase.OPERATOR)
    result = cluster.apply("safe")
    assert (cluster.ran, result.exit_code) == (ran, 4)
    assert "--allow restart" in result["gpu01"].wait_reason.summary


def test_outside_the_window_only_harmless_changes_are_made(cluster):
    cluster.needs("namespace", Phase.NAMESPACES)
    cluster.needs("chart", Phase.OPERATOR, level="restart")
    assert cluster.apply(window={"days": ["sun"]}).held == {"cluster": "rollout.window"}
    assert cluster.ran == ["namespace"]


def test_a_layout_waits_for_gpu_pods(cluster):
    cluster.needs("layout", Phase.MIG, "gpu01", "restart")
    cluster.start_pod("gpu01")
    assert (cluster.apply().held, cluster.ran) == ({"gpu01": "rollout.busy"}, [])
    assert cluster.apply(ignore_busy=True).exit_code == 0
    assert cluster.ran == ["layout"]


def test_a_change_that_reaches_all_nodes_at_once_waits_until_each_is_idle(cluster):
    cluster.needs("chart", Phase.OPERATOR, level="restart", must_be_idle={"gpu01", "gpu02"})
    cluster.start_pod("gpu02")
    assert (cluster.apply().held, cluster.ran) == ({"cluster": "rollout.busy"}, [])
    assert (cluster.apply(ignore_busy=True).exit_code, cluster.ran) == (0, ["chart"])


def test_no_change_takes_the_driver_from_more_nodes_than_the_budget(cluster):
    cluster.needs("chart", Phase.OPERATOR, level="restart", lose_driver={"gpu01", "gpu02"})
    assert cluster.apply(ignore_busy=True).held == {"cluster": "rollout.halted"}
    assert (cluster.apply(max_unavailable=2).exit_code, cluster.ran) == (0, ["chart"])


@pytest.mark.parametrize(
    ("cordoned", "budget", "goes"), [("gpu01", 1, 1), ("gpu04", 1, 0), ("gpu04", 3, 1)]
)
def test_the_operator_upgrades_a_pool_only_if_the_other_pools_leave_it_the_budget(
    cluster, cordoned, budget, goes
):
    cluster.needs("driver", Phase.DRIVERS, level="restart", upgraded={"gpu01", "gpu02"})
    cluster.api.nodes[cordoned]["spec"]["unschedulable"] = True
    cluster.apply(max_unavailable=budget)
    assert cluster.ran == ["driver"] * goes


def test_a_step_with_an_obstacle_is_not_taken_and_the_obstacle_is_told(cluster):
    missing = Finding("rollout.permission", "its driver is not in place", waits=True)
    cluster.needs("move", Phase.MOVES, "gpu01", "restart", obstacle=missing)
    assert (cluster.apply()["gpu01"].wait_reason, cluster.ran) == (missing, [])


def test_a_change_that_does_not_help_is_made_once(cluster):
    step = Step("labels", Phase.LABELS, lambda: cluster.ran.append("labels"))
    cluster.findings["labels"] = ("gpu01", Finding("node.labels", "wrong", fix=step))
    assert cluster.apply()["gpu01"].failure.cause == "it did not help: wrong"
    assert cluster.ran == ["labels"]


def test_a_failure_of_the_cluster_itself_stops_everything(cluster):
    cluster.needs("namespace", Phase.NAMESPACES, action=refuse)
    cluster.needs("labels", Phase.LABELS, "gpu01")
    assert cluster.apply()["cluster"].failure.step == "namespace"
    assert cluster.ran == ["namespace"]


def test_a_canary_goes_first_and_then_as_many_as_the_budget_allows(cluster):
    together = threading.Barrier(3, timeout=20)
    cluster.needs_layouts()
    for name in ("gpu02", "gpu03", "gpu04"):
        cluster.history.before(name, "change", together.wait)
    assert cluster.apply(max_unavailable=3).exit_code == 0
    when = cluster.history.events.index
    assert when(("gpu01", "uncordon")) < when(("gpu02", "cordon"))


@pytest.mark.parametrize(("budget", "max_failures", "tried"), [(1, 0, 1), (1, 3, 1), (2, 3, 2)])
def test_failed_nodes_use_up_the_budget_and_stay_cordoned(cluster, budget, max_failures, tried):
    for name, item in cluster.api.nodes.items():
        item["metadata"]["labels"]["nvidia.com/gpu.machine"] = f"a kind like {name}"
    cluster.needs_layouts(refuse)
    result = cluster.apply(max_unavailable=budget, max_failures=max_failures)
    assert result.states[1:] == ["failed"] * tried + ["waiting"] * (4 - tried)
    assert "(failed in a turn)" in result["gpu04"].wait_reason.summary
    assert len(cluster.api.cordoned) == tried


def test_a_node_that_failed_in_an_earlier_phase_counts_as_a_failure(cluster):
    cluster.needs("labels", Phase.LABELS, "gpu01", action=refuse)
    cluster.needs("layout", Phase.MIG, "gpu02", "restart")
    assert cluster.apply(max_unavailable=4).held == {"gpu02": "rollout.halted"}


def test_anothers_cordon_uses_up_the_budget_but_its_own_node_is_changed(cluster):
    cluster.needs_layouts()
    cluster.api.nodes["gpu03"]["spec"]["unschedulable"] = True
    assert cluster.apply().exit_code == 4
    assert (cluster.ran, cluster.api.cordoned) == (["gpu03"], {"gpu03"})


@pytest.mark.parametrize(("operands", "patience"), [(["a pod"], 300), ([], 5)])
def test_the_operator_is_given_time_unless_there_is_no_sign_of_it(cluster, operands, patience):
    cluster.needs("chart", Phase.OPERATOR)
    cluster.findings["late"] = (None, Finding("cluster.policy", "it is not ready"))
    cluster.operands = operands
    assert cluster.apply().exit_code == 3
    assert patience < cluster.clock.monotonic() <= patience + 10


def test_a_cluster_that_never_settles_fails(cluster):
    def needs_another():
        cluster.needs(f"object {len(cluster.ran)}", Phase.NAMESPACES, action=needs_another)

    needs_another()
    result = cluster.apply()
    assert result.exit_code == 1
    assert "still due after 16 passes" in result["cluster"].failure.cause


def test_a_node_is_locked_and_cordoned_for_its_change_and_nothing_is_left(cluster):
    cluster.needs("layout", Phase.MIG, "gpu01", "restart")
    assert cluster.apply().exit_code == 0
    turn = ["lock", "cordon", "change", "uncordon", "unlock"]
    assert cluster.history.of("gpu01", "evict", *turn) == turn
    assert cluster.api.nodes["gpu01"]["metadata"]["annotations"] == {}
    assert not cluster.fleet["gpu01"].is_locked


def test_a_pod_that_arrives_just_before_the_cordon_is_seen(cluster):
    cluster.needs("layout", Phase.MIG, "gpu01", "restart")
    cluster.history.before("gpu01", "cordon", lambda: cluster.start_pod("gpu01"))
    assert cluster.apply().held == {"gpu01": "rollout.busy"}
    assert (cluster.ran, cluster.api.cordoned) == ([], set())


def test_the_hooks_run_around_the_change(cluster):
    log = cluster.fleet.folder / "ran"
    hooks = {which: ["sh", "-c", f"echo {which} >> ran"] for which in ("before", "after")}
    seen = []
    cluster.needs(
        "layout", Phase.MIG, "gpu01", "restart", action=lambda: seen.append(log.read_text())
    )
    assert cluster.apply(hooks=hooks).exit_code == 0
    assert (seen, log.read_text()) == (["before\n"], "before\nafter\n")


@pytest.mark.parametrize("level", ["safe", "restart"])
def test_a_paused_node_is_left_alone(cluster, level):
    cluster.needs("change", Phase.MIG, "gpu01", level)
    cluster.fleet["gpu01"].edit_journal(paused=PAUSE)
    assert (cluster.apply().held, cluster.ran) == ({"gpu01": "rollout.paused"}, [])


def test_a_node_that_is_paused_while_it_waits_is_left_alone(cluster):
    cluster.needs_layouts()
    cluster.history.before(
        "gpu01", "change", lambda: cluster.fleet["gpu02"].edit_journal(paused=PAUSE)
    )
    assert cluster.apply().held == {"gpu02": "rollout.paused"}
    assert cluster.ran == ["gpu01", "gpu03", "gpu04"]


def test_a_node_that_apply_holds_uses_up_the_budget(cluster):
    cluster.needs_layouts()
    take_lock(cluster.fleet["gpu04"])
    assert (
        "gpu04 (held by another run)" in cluster.apply(limit=["gpu01"])["gpu01"].wait_reason.summary
    )
    assert cluster.ran == []


@pytest.mark.parametrize("managed", [True, False])
def test_apply_waits_for_a_node_that_cluster_apply_has_claimed(cluster, managed):
    fleet, results = cluster.fleet, []
    fleet.settings["nodes"] = {"gpu01": {"managed": managed}}
    fleet["gpu02"].has_persistence = False
    cluster.needs("layout", Phase.MIG, "gpu01", "restart")
    cluster.history.before("gpu01", "cordon", lambda: results.append(fleet.apply(limit=["gpu02"])))
    assert cluster.apply().exit_code == 0
    assert results[0].held == {"gpu02": "rollout.halted"}


def test_a_node_that_apply_left_unfinished_keeps_its_cordon(cluster):
    fleet = cluster.fleet
    fleet["gpu01"].has_persistence = False
    fleet["gpu01"].failing.add("set_persistence")
    assert fleet.apply().exit_code == 1
    cluster.needs("layout", Phase.MIG, "gpu01", "restart")
    assert cluster.apply(max_failures=1).held == {"gpu01": "rollout.unfinished"}
    assert (cluster.ran, cluster.api.cordoned) == ([], {"gpu01"})


def test_apply_does_not_hand_back_a_node_that_cluster_apply_left_unfinished(cluster):
    fleet, hooks = cluster.fleet, {"after": ["touch", "resumed"]}
    cluster.needs("layout", Phase.MIG, "gpu01", "restart", action=refuse)
    cluster.apply(hooks=hooks)
    assert fleet.apply(limit=["gpu01"]).states == ["ok"]
    fleet["gpu01"].has_persistence = fleet["gpu02"].has_persistence = False
    result = fleet.apply()
    assert (fleet["gpu01"].has_persistence, result.held["gpu01"]) == (True, "rollout.unfinished")
    assert "gpu01 is for `cluster apply` to finish" in result["gpu02"].wait_reason.summary
    assert (cluster.api.cordoned, (fleet.folder / "resumed").exists()) == ({"gpu01"}, False)

    cluster.needs("layout", Phase.MIG, "gpu01", "restart")
    assert cluster.apply(hooks=hooks).exit_code == 0
    assert (cluster.api.cordoned, (fleet.folder / "resumed").exists()) == (set(), True)


def test_a_node_that_does_not_get_its_gpus_back_stays_cordoned(cluster):
    def lose_gpus():
        cluster.findings["lost"] = ("gpu01", Finding("node.gpus", "advertises no GPU"))

    cluster.needs("layout", Phase.MIG, "gpu01", "restart", action=lose_gpus)
    assert "advertises no GPU" in cluster.apply()["gpu01"].failure.cause
    assert (cluster.apply().exit_code, cluster.api.cordoned) == (1, {"gpu01"})
    del cluster.findings["lost"]
    assert (cluster.apply().exit_code, cluster.api.cordoned) == (0, set())


def test_a_node_that_is_still_starting_after_an_interrupted_turn_is_given_time(cluster):
    starting = ("gpu01", Finding("node.gpus", "advertises no GPU"))
    cluster.needs("move", Phase.MOVES, "gpu01", "restart", action=refuse)
    cluster.apply()
    cluster.needs("labels", Phase.MOVES, "gpu02", "restart")
    del cluster.findings["move"]
    cluster.findings["starting"] = starting
    sleep = cluster.clock.sleep

    def start_meanwhile(seconds):
        cluster.findings.pop("starting", None)
        sleep(seconds)

    cluster.clock.sleep = start_meanwhile
    assert (cluster.apply().exit_code, cluster.api.cordoned) == (0, set())


def test_after_a_kill_at_any_point_a_second_run_finishes_the_work(cluster):
    for count in range(100):
        cluster.needs_layouts()
        cluster.history.kill_after(count)
        try:
            cluster.apply()
        except Killed:
            cluster.history.kill_after(None)
        else:
            break
        cluster.clock.sleep(3600)
        assert cluster.apply().exit_code == 0, count
        assert (cluster.findings, cluster.api.cordoned) == ({}, set()), count
        assert all(not item["metadata"]["annotations"] for item in cluster.api.nodes.values())
    assert 30 < count < 99


def test_a_long_change_keeps_its_claim(cluster):
    def wait_for_half_an_hour():
        cluster.views["gpu01"].poll(lambda: False, 1800)
        stored = json.loads(
            cluster.api.nodes["gpu01"]["metadata"]["annotations"]["provisioner/turn"]
        )
        assert stored["lock"]["expires"] > cluster.clock.now().timestamp()
        assert cluster.fleet.apply(limit=["gpu01"])["gpu01"].state == "waiting"

    cluster.needs("layout", Phase.MIG, "gpu01", "restart", action=wait_for_half_an_hour)
    assert cluster.apply().exit_code == 0


def test_the_prompt_grants_each_node_its_own_forecast(cluster):
    cluster.needs("layout", Phase.MIG, "gpu01", "restart")
    cluster.needs("labels", Phase.LABELS, "gpu02")
    result = cluster.apply(prompt=lambda: cluster.needs("late", Phase.MIG, "gpu02", "restart"))
    assert (cluster.ran, result.held) == (["labels", "layout"], {"gpu02": "rollout.permission"})


def test_without_ssh_to_any_node_it_goes_by_the_cluster_and_says_so(cluster):
    cluster.needs_layouts()
    for machine in cluster.fleet:
        machine.is_reachable = False
    result = cluster.apply()
    assert (result.exit_code, len(cluster.history.nodes("cordon"))) == (0, 4)
    assert [finding.id for finding in result["cluster"].findings] == ["rollout.no_ssh"]


def test_with_ssh_to_the_others_a_silent_node_uses_up_the_budget(cluster):
    cluster.needs_layouts()
    cluster.fleet["gpu04"].is_reachable = False
    assert (cluster.apply().exit_code, cluster.ran) == (1, [])


def test_a_pause_holds_for_a_harmless_change_that_turns_up_later(cluster):
    cluster.needs(
        "namespace", Phase.NAMESPACES, action=lambda: cluster.needs("labels", Phase.LABELS, "gpu01")
    )
    result = cluster.apply(prompt=lambda: cluster.fleet["gpu01"].edit_journal(paused=PAUSE))
    assert (result.held, cluster.ran) == ({"gpu01": "rollout.paused"}, ["namespace"])
