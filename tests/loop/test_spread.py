"""Racks and groups have budgets of their own, and groups their own windows, drains and hooks."""

import pytest

from tests.loop.test_turn import with_scheduler

SUNDAYS = {"days": ["sun"]}
SATURDAYS = {"days": ["sat"]}


def out_together(fleet):
    """Each set of nodes that were out of service at once."""
    out, seen = set(), []
    for name, event in fleet.history.events:
        if event == "batch take_out":
            out.add(name)
            seen.append(set(out))
        elif event == "batch put_back":
            out.remove(name)
    return seen


def slow_to_drain(fleet):
    """So that turns overlap wherever they may. gpu01 is idle, and so a quick canary."""
    scheduler = with_scheduler(fleet)
    scheduler.busy_until = {name: 100 * index for index, name in enumerate(fleet.machines)}
    return scheduler


@pytest.fixture
def racks(upgrading):
    """gpu01 to gpu03 are in the rack r1, and gpu04 to gpu06 in r2."""
    fleet = upgrading(6, rollout={"max_unavailable": 6, "spread": {"by": "rack"}})
    labels = [{"labels": {"rack": f"r{1 + index // 3}"}} for index in range(6)]
    fleet.settings["nodes"] = dict(zip(fleet.machines, labels, strict=True))
    return fleet


def test_one_node_of_each_rack_is_out_at_a_time(racks):
    slow_to_drain(racks)
    assert racks.apply_in_simulated_time().states == ["changed"] * 6
    first_rack = {"gpu01", "gpu02", "gpu03"}
    counts = {(len(out & first_rack), len(out - first_rack)) for out in out_together(racks)}
    assert (1, 1) in counts and max(map(max, counts)) == 1


def test_a_node_that_is_out_for_its_own_reasons_holds_its_rack_and_no_other(racks):
    racks["gpu02"].is_reachable = False
    result = racks.apply(limit=["gpu01", "gpu04"])
    assert result.states == ["waiting", "changed"]
    words = "rollout.spread for rack=r1 (1) is used up by gpu02 (not answering)"
    assert words in result["gpu01"].wait_reason.summary
    assert racks.apply(limit=["gpu01"], ignore_outages=True).states == ["changed"]


def in_group(fleet, names, **rollout):
    fleet.settings["groups"] = {"hgx": {"rollout": rollout}}
    fleet.settings["nodes"] = {name: {"group": "hgx"} for name in names}


@pytest.mark.parametrize(("of_fleet", "of_group", "most"), [(4, 2, 2), (3, 4, 3), (4, "25%", 1)])
def test_the_smaller_of_the_groups_and_the_fleets_budget_holds(upgrading, of_fleet, of_group, most):
    fleet = upgrading(5, rollout={"max_unavailable": of_fleet})
    in_group(fleet, fleet.machines, max_unavailable=of_group)
    slow_to_drain(fleet)
    assert fleet.apply_in_simulated_time().exit_code == 0
    assert max(map(len, out_together(fleet))) == most


@pytest.mark.parametrize(
    ("of_fleet", "of_group", "waiting"),
    [(SATURDAYS, SUNDAYS, "gpu01"), (SUNDAYS, SATURDAYS, "gpu02")],
)
def test_a_groups_window_takes_the_place_of_the_fleets(upgrading, of_fleet, of_group, waiting):
    fleet = upgrading(2, rollout={"window": of_fleet})
    in_group(fleet, ["gpu01"], window=of_group)
    assert fleet.apply().held == {waiting: "rollout.window"}


def test_remediate_disrupts_only_the_nodes_that_have_a_window(healthy):
    fleet = healthy(2, drift={"repair": "restart"})
    in_group(fleet, ["gpu01"], window=SATURDAYS)
    for machine in fleet:
        machine.has_persistence = False
    result = fleet.remediate()
    assert (result.states, result.held) == (["changed", "waiting"], {"gpu02": "rollout.permission"})


def test_a_group_has_its_own_hooks(upgrading, tmp_path):
    def note(word):
        return ["sh", "-c", f'echo "$PROVISIONER_NODE {word}" >> calls']

    fleet = upgrading(2, rollout={"hooks": {"before": note("fleet"), "after": note("after")}})
    in_group(fleet, ["gpu02"], hooks={"before": note("group")})
    fleet.apply()
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == ["gpu01 fleet", "gpu01 after", "gpu02 group", "gpu02 after"]


def test_a_group_has_its_own_drain(upgrading):
    fleet = upgrading(2)
    api = fleet.join_kubernetes()
    in_group(fleet, ["gpu02"], drain={"force": True})
    for name in fleet.machines:
        api.start_pod(name, f"bare-{name}", owner=None)
    assert fleet.apply().held == {"gpu01": "rollout.drain"}


@pytest.mark.parametrize(("budget", "seconds_each"), [(16, 65), (8, 75)])
def test_a_rack_of_quick_nodes_does_not_wait_for_the_slow_turns_of_other_racks(
    upgrading, budget, seconds_each
):
    racks = ["quick"] * 13 + [f"slow-{number}" for number in range(7)]
    spread = {"by": "rack", "max_unavailable": 1}
    fleet = upgrading(len(racks), rollout={"max_unavailable": budget, "spread": spread})
    fleet.settings["nodes"] = {}
    for machine, rack in zip(fleet, racks, strict=True):
        fleet.settings["nodes"][machine.name] = {"labels": {"rack": rack}}
        machine.reboot_seconds = 60 if rack == "quick" else 3000
    began = fleet.clock.now().timestamp()
    assert fleet.apply_in_simulated_time().exit_code == 0
    assert fleet["gpu13"].booted - began < 13 * seconds_each
