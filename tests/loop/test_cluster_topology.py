"""Spread, units, groups' windows and soak in `cluster apply`."""

import pytest

from provisioner.cluster.steps import Phase
from provisioner.model.finding import Finding
from tests.loop.fakes.history import Killed
from tests.loop.test_cluster import refuse

PAIR = ["gpu01", "gpu02"]
IN_PAIRS = {"together": "rack", "max_unavailable": 2}
SOAK = 1800


@pytest.fixture(autouse=True)
def racks(cluster):
    """gpu01 and gpu02 are in the rack a, and the others in b."""
    cluster.fleet.settings["nodes"] = {
        name: {"labels": {"rack": rack}}
        for name, rack in zip(cluster.fleet.machines, "aabb", strict=True)
    }


def needs_layout(cluster, *names, **options):
    for name in names:
        cluster.needs(name, Phase.MIG, name, "restart", **options)


def steps(cluster):
    events = ("cordon", "change", "uncordon")
    return [event for _, event in cluster.history.events if event in events]


def opens_on(cluster, day, *names):
    """Today is a Saturday."""
    cluster.fleet.settings["groups"] = {"own": {"rollout": {"window": {"days": [day]}}}}
    for name in names:
        cluster.fleet.settings["nodes"][name]["group"] = "own"


def after_seconds(cluster, seconds, function):
    """It is called once, in the first sleep that ends so late."""
    sleep = cluster.clock.sleep

    def sleep_and_call(pause):
        sleep(pause)
        if cluster.clock.monotonic() >= seconds:
            cluster.clock.sleep = sleep
            function()

    cluster.clock.sleep = sleep_and_call


def test_a_rack_has_one_node_out_at_a_time(cluster):
    cluster.needs_layouts()
    assert cluster.apply(max_unavailable=4, spread={"by": "rack"}).exit_code == 0
    when = cluster.history.events.index
    for rack in (PAIR, ["gpu03", "gpu04"]):
        first, second = sorted(rack, key=lambda name: when((name, "cordon")))
        assert when((first, "uncordon")) < when((second, "cordon"))


def test_a_cordon_outside_the_limit_holds_back_only_its_own_rack(cluster):
    cluster.needs_layouts()
    cluster.api.nodes["gpu02"]["spec"]["unschedulable"] = True
    result = cluster.apply(limit=["gpu01", "gpu03"], max_unavailable=4, spread={"by": "rack"})
    assert cluster.ran == ["gpu03"]
    assert "rack=a" in result["gpu01"].wait_reason.summary


def test_a_node_whose_driver_is_not_ready_counts_against_its_rack(cluster, monkeypatch):
    monkeypatch.setattr("provisioner.rollout.cluster.budget.without_driver", lambda *_: {"gpu02"})
    needs_layout(cluster, "gpu01", "gpu03")
    result = cluster.apply(max_unavailable=4, spread={"by": "rack"})
    assert cluster.ran == ["gpu03"]
    assert "rack=a" in result["gpu01"].wait_reason.summary


def test_no_change_takes_the_driver_from_more_of_a_rack_than_its_budget(cluster):
    cluster.needs("chart", Phase.OPERATOR, level="restart", lose_driver=set(PAIR))
    result = cluster.apply(max_unavailable=4, spread={"by": "rack"})
    assert cluster.ran == [] and "rack=a" in result["cluster"].wait_reason.summary
    cluster.needs("chart", Phase.OPERATOR, level="restart", lose_driver={"gpu01", "gpu03"})
    assert cluster.apply(max_unavailable=4, spread={"by": "rack"}).exit_code == 0


def test_each_step_is_taken_by_all_members_before_the_next(cluster):
    cluster.needs_layouts()
    assert cluster.apply(**IN_PAIRS).exit_code == 0
    assert steps(cluster) == [step for step in ("cordon", "change", "uncordon") for _ in PAIR] * 2
    assert sorted(cluster.ran[:2]) == PAIR


def test_a_member_with_nothing_to_change_is_cordoned_with_the_other(cluster):
    needs_layout(cluster, "gpu01")
    assert cluster.apply(**IN_PAIRS).states[1:] == ["changed", "ok", "ok", "ok"]
    assert steps(cluster) == ["cordon", "cordon", "change", "uncordon", "uncordon"]
    assert not any(item["metadata"]["annotations"] for item in cluster.api.nodes.values())


@pytest.mark.parametrize("with_work", [PAIR, ["gpu01"]])
@pytest.mark.parametrize("arrives_late", [False, True])
def test_a_member_with_busy_gpus_keeps_its_unit_as_it_is(cluster, with_work, arrives_late):
    needs_layout(cluster, *with_work)
    if arrives_late:
        cluster.history.before("gpu02", "cordon", lambda: cluster.start_pod("gpu02"))
    else:
        cluster.start_pod("gpu02")
    result = cluster.apply(**IN_PAIRS)
    assert (cluster.ran, cluster.api.cordoned, result.exit_code) == ([], set(), 4)
    assert "gpu02" in result["gpu01"].wait_reason.summary
    assert cluster.apply(ignore_busy=True, **IN_PAIRS).exit_code == 0


def test_after_a_failure_half_way_both_stay_out_until_both_are_through(cluster):
    needs_layout(cluster, "gpu01")
    needs_layout(cluster, "gpu02", action=refuse)
    for _ in range(2):
        result = cluster.apply(**IN_PAIRS)
        assert (result.exit_code, result.held) == (1, {"gpu01": "rollout.unit"})
        assert cluster.api.cordoned == set(PAIR)
    needs_layout(cluster, "gpu02")
    assert cluster.apply(limit=["gpu01"], **IN_PAIRS).held == {"gpu01": "rollout.unit"}
    assert cluster.apply("safe", **IN_PAIRS).exit_code == 4
    assert cluster.api.cordoned == set(PAIR)
    assert (cluster.apply(**IN_PAIRS).exit_code, cluster.api.cordoned) == (0, set())


def test_another_phases_turns_do_not_return_a_half_changed_unit(cluster):
    needs_layout(cluster, "gpu01")
    needs_layout(cluster, "gpu02", action=refuse)
    cluster.apply(**IN_PAIRS)
    needs_layout(cluster, "gpu02")
    cluster.needs("move", Phase.MOVES, "gpu03", "restart")
    assert cluster.apply(together="rack", max_unavailable=4, max_failures=1).exit_code == 0
    assert cluster.history.of("gpu02", "change", "uncordon") == ["change", "change", "uncordon"]


@pytest.mark.parametrize("with_work", [PAIR, ["gpu01"]])
def test_a_kill_never_leaves_half_of_a_changed_unit_in_service(cluster, with_work, monkeypatch):
    monkeypatch.setattr("provisioner.rollout.turns.team._PAUSE_SECONDS", 0.01)
    for count in range(0, 100, 5):
        needs_layout(cluster, *with_work)
        cluster.history.kill_after(count)
        try:
            cluster.apply(**IN_PAIRS)
        except Killed:
            cluster.history.kill_after(None)
        else:
            break
        if 0 < len(cluster.findings) < len(with_work):
            assert cluster.api.cordoned == set(PAIR), count
        cluster.clock.sleep(3600)
        assert cluster.apply(**IN_PAIRS).exit_code == 0, count
        assert (cluster.findings, cluster.api.cordoned) == ({}, set()), count
    assert 10 < count < 95


def test_a_limit_that_would_split_a_unit_is_refused(cluster):
    cluster.needs_layouts()
    result = cluster.apply(limit=[*PAIR, "gpu03"], **IN_PAIRS)
    assert sorted(cluster.ran) == PAIR
    assert "--limit would split the unit rack=b" in result["gpu03"].wait_reason.summary


def test_a_budget_that_is_too_small_for_a_unit_is_refused(cluster):
    needs_layout(cluster, *PAIR)
    assert cluster.apply(together="rack").held == dict.fromkeys(PAIR, "rollout.unit")
    assert steps(cluster) == []


def test_a_cordon_that_is_lifted_while_a_member_waits_stops_the_unit(cluster):
    needs_layout(cluster, *PAIR)
    lift_first_cordon(cluster.api, cluster.history)
    result = cluster.apply(**IN_PAIRS)
    assert (cluster.ran, cluster.api.cordoned) == ([], set())
    assert sorted(result.held.values()) == ["rollout.drain", "rollout.unit"]


def test_apply_changes_no_member_once_a_waiting_ones_cordon_is_lifted(cluster):
    fleet = cluster.fleet
    fleet.settings["rollout"] = IN_PAIRS
    fleet["gpu01"].has_persistence = fleet["gpu02"].has_persistence = False
    cluster.api.start_pod("gpu02", "trainer")
    cluster.api.protected.add("trainer")

    def lift_cordon_and_end_pod():
        cluster.api.nodes["gpu01"]["spec"].pop("unschedulable")
        cluster.api.protected.clear()

    result = fleet.apply_in_simulated_time(meanwhile={60: lift_cordon_and_end_pod})
    assert result.held == {"gpu01": "rollout.drain", "gpu02": "rollout.unit"}
    assert "someone uncordoned it" in result["gpu01"].wait_reason.summary
    assert (fleet.history.nodes("set_persistence"), cluster.api.cordoned) == ([], set())
    assert not any(item["metadata"]["annotations"] for item in cluster.api.nodes.values())


def lift_first_cordon(api, history):
    """Someone does so once both members have one."""

    def lift():
        if api.cordoned == set(PAIR):
            api.on_request = lambda: None
            api.nodes["gpu01"]["spec"].pop("unschedulable", None)

    api.on_request = lift


def test_a_node_keeps_to_its_groups_window(cluster):
    cluster.needs_layouts()
    opens_on(cluster, "sat", "gpu03")
    result = cluster.apply(window={"days": ["sun"]})
    assert cluster.ran == ["gpu03"] and set(result.held.values()) == {"rollout.window"}


@pytest.mark.parametrize("with_work", [PAIR, ["gpu01"]])
def test_a_unit_needs_the_window_of_each_member(cluster, with_work):
    needs_layout(cluster, *with_work)
    opens_on(cluster, "sun", "gpu02")
    assert "rollout.window (sun" in cluster.apply(**IN_PAIRS)["gpu01"].wait_reason.summary
    assert steps(cluster) == []


@pytest.mark.parametrize(
    ("effect", "goes"),
    [
        ({"upgraded": {"gpu01", "gpu03"}}, False),
        ({"lose_driver": {"gpu03"}}, False),
        ({"must_be_idle": {"gpu03"}}, False),
        ({"upgraded": {"gpu01"}}, True),
        ({}, True),  # it goes by the fleet's window
    ],
)
def test_a_change_to_the_whole_cluster_needs_the_windows_of_its_nodes(cluster, effect, goes):
    cluster.needs("chart", Phase.OPERATOR, level="restart", **effect)
    opens_on(cluster, "sun", "gpu03")
    result = cluster.apply(limit=["gpu01"], max_unavailable=2)
    assert result.held == ({} if goes else {"cluster": "rollout.window"})


def test_a_change_that_needs_windows_which_never_meet_says_so(cluster):
    cluster.needs("driver", Phase.DRIVERS, level="restart", upgraded={"gpu01", "gpu03"})
    opens_on(cluster, "sun", "gpu03")
    result = cluster.apply(window={"days": ["sat"]})
    assert "never open together" in result["cluster"].wait_reason.summary


def test_the_rest_follow_once_the_canary_has_soaked(cluster):
    times = []
    cluster.needs_layouts(lambda: times.append(cluster.clock.monotonic()))
    assert cluster.apply(soak="30m").exit_code == 0
    assert times[0] + SOAK <= times[1] and times[3] < 2 * SOAK


def loses_its_gpus(cluster):
    cluster.findings["lost"] = ("gpu01", Finding("node.gpus", "advertises no GPU"))


def is_cordoned(cluster):
    cluster.api.nodes["gpu01"]["spec"]["unschedulable"] = True


def reboots(cluster):
    cluster.fleet["gpu01"].boot_id = "another"


@pytest.mark.parametrize("mishap", [loses_its_gpus, is_cordoned, reboots])
def test_a_canary_that_does_not_stay_healthy_halts_its_kind(cluster, mishap):
    cluster.needs_layouts()
    after_seconds(cluster, 600, lambda: mishap(cluster))
    result = cluster.apply(soak="30m", max_unavailable=2)
    assert (cluster.ran, result.held["gpu02"]) == (["gpu01"], "rollout.soak")


@pytest.mark.parametrize("moved", [["gpu01"], ["gpu01", "gpu04"]])
def test_each_phase_has_a_canary_and_a_soak_of_its_own(cluster, moved):
    times = []

    def note_time():
        times.append(cluster.clock.monotonic())

    for name in moved:
        cluster.needs(f"move {name}", Phase.MOVES, name, "restart")
    needs_layout(cluster, "gpu02", "gpu03", action=note_time)
    after_seconds(cluster, 4 * SOAK, cluster.fleet.winding_down.set)
    assert cluster.apply(soak="30m").exit_code == 0
    assert times[0] + SOAK <= times[1]
