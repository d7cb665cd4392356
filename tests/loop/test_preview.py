"""The order that `plan` shows is the one that the real loop then keeps."""

import io
import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from rich.console import Console

from provisioner.cli import main
from provisioner.cli.confirming import if_confirmed
from provisioner.cli.nodes.apply import at_stake
from provisioner.cli.options import Options
from provisioner.model.finding import Disruption
from provisioner.plan import saved_facts
from provisioner.report.order import document
from provisioner.report.terminal import Terminal
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.preview.order import preview
from provisioner.rollout.turns.slots import Slots
from tests.loop.fakes.machine import NEW
from tests.loop.test_turn import with_scheduler
from tests.loop.test_units import in_pairs

MINUTE, HOUR = 60, 3600


def foreseen(fleet, limit=None, statuses=None):
    inventory, identity = fleet.inventory(), fleet.identity()
    statuses = statuses or [s for name, s in fleet.check().items() if not limit or name in limit]
    context = fleet.context(inventory, identity)
    permission = NodePermission(Disruption.REBOOT, False, identity)
    now = fleet.clock.now()
    schedulers, folder = context.schedulers, context.state_folder
    return preview(inventory, statuses, permission, schedulers, now, folder, fleet.forks)


def shown(order):
    output = io.StringIO()
    Terminal(Console(file=output, soft_wrap=True)).order(order)
    return output.getvalue()


def with_earlier_turn(machine, minutes, disruption="reboot", outcome="done"):
    """As the first release wrote it."""
    entry = {
        "run": "earlier",
        "command": "apply",
        "changes": [{"summary": "a change", "disruption": disruption, "findings": []}],
        "started": "2026-01-01T10:00:00Z",
        "ended": f"2026-01-01T10:{minutes:02}:00Z",
        "outcome": outcome,
    }
    machine.edit_journal(entries=[entry])


def racks(fleet):
    labels = {name: {"labels": {"rack": f"r{i // 3}"}} for i, name in enumerate(fleet.machines)}
    fleet.settings["nodes"] = labels
    fleet.settings["rollout"] = {"max_unavailable": 3, "spread": {"by": "rack"}}


def a_dead_node_in_a_rack(fleet):
    racks(fleet)
    fleet["gpu02"].is_reachable = False


def two_kinds_that_soak(fleet):
    fleet.settings["rollout"] = {"max_unavailable": 2, "soak": "30m"}
    fleet["gpu04"].model = fleet["gpu05"].model = "0x2330"


def a_groups_budget(fleet):
    fleet.settings["groups"] = {"few": {"rollout": {"max_unavailable": 1}}}
    fleet.settings["nodes"] = {f"gpu0{number}": {"group": "few"} for number in (2, 3, 4)}
    fleet.settings["rollout"] = {"max_unavailable": 3}


def pairs_and_a_job(fleet):
    in_pairs(fleet).busy_until = {"gpu01": 150}


def a_budget_too_small_for_a_pair(fleet):
    in_pairs(fleet, max_unavailable=1)


def a_limit_that_splits_a_pair(fleet):
    in_pairs(fleet)
    return ["gpu01", "gpu02", "gpu03"]


def a_drained_node_uses_the_budget(fleet):
    with_scheduler(fleet).closed_by_others = {"gpu03"}


def a_job_that_nothing_drains(fleet):
    fleet["gpu01"].jobs = ["train.py"]


def an_earlier_failure(fleet):
    fleet["gpu03"].edit_journal(turn={"run": "earlier", "after": True}, turn_failed=True)
    fleet["gpu03"].edit_journal(paused={"owner": "ana", "since": "noon", "reason": "a look"})
    fleet.settings["rollout"] = {"max_unavailable": 3}


def a_node_left_out_that_gets_no_slot(fleet):
    a_dead_node_in_a_rack(fleet)
    fleet.settings["rollout"]["max_unavailable"] = 2
    fleet["gpu03"].edit_journal(turn={"run": "earlier", "after": True})


def a_scheduler_that_is_silent(fleet):
    with_scheduler(fleet).is_readable = False


@pytest.mark.parametrize(
    ("arrange", "words"),
    [
        (racks, "waits for rollout.spread for rack=r0 (1)"),
        (two_kinds_that_soak, "the canary's soak (30m)"),
        (a_groups_budget, "the budget of the group few (1)"),
        (pairs_and_a_job, "jobs run on gpu01, and are due to end by Sat 2026-12-26 12:02 UTC"),
        (a_budget_too_small_for_a_pair, "but the budget is 1"),
        (a_limit_that_splits_a_pair, "--limit would split the unit pod=b"),
        (a_drained_node_uses_the_budget, "gpu03 (cordoned, drained or down)"),
        (a_job_that_nothing_drains, "the GPUs are in use (train.py"),
        (an_earlier_failure, "rollout.max_failures (0) is used up by gpu03"),
        (a_node_left_out_that_gets_no_slot, "gpu03: only back to service"),
        (a_scheduler_that_is_silent, "a scheduler could not be read: batch does not answer"),
    ],
)
def test_the_loop_does_what_was_shown(healthy, arrange, words):
    fleet = healthy(6)
    limit = arrange(fleet)
    began = {}
    for machine in fleet:
        machine.has_persistence = False
        with_earlier_turn(machine, minutes=1, disruption="restart")

        def note(name=machine.name):
            began.setdefault(fleet.clock.monotonic(), set()).add(name)
            fleet.clock.sleep(MINUTE)

        fleet.history.before(machine.name, "set_persistence", note)
    files = [dict(machine.files) for machine in fleet]
    order = foreseen(fleet, limit)
    assert words in shown(order)
    assert [machine.files for machine in fleet] == files and not (fleet.folder / "a").exists()

    result = fleet.apply_in_simulated_time(limit=limit)
    assert [set(wave.nodes) for wave in order.waves if wave.role != "return"] == list(
        began.values()
    )
    held = {name: each.reason for each in order.held for name in each.nodes}
    assert held == {name: each.wait_reason for name, each in result.items() if each.wait_reason}
    if began:
        # In simulated time, a unit's members take a few seconds to notice each other.
        assert order.estimate.seconds == pytest.approx(max(began) + MINUTE, abs=10)


def test_a_job_on_a_member_with_nothing_to_change_holds_its_unit(upgrading):
    fleet = upgrading(2)
    in_pairs(fleet)
    fleet.schedulers.clear()
    fleet["gpu02"].installed = fleet["gpu02"].loaded = NEW
    fleet["gpu02"].jobs = ["train.py"]
    assert "waits for gpu02: the GPUs are in use (train.py" in shown(foreseen(fleet))
    assert fleet.apply().held == {"gpu01": "rollout.unit", "gpu02": "rollout.busy"}
    assert fleet.apply(ignore_busy=True).states == ["changed", "ok"]


def test_nothing_is_shown_for_one_node_that_nothing_holds_back(upgrading):
    assert shown(foreseen(upgrading(1))) == ""


def test_plan_shows_it_from_saved_facts_and_starts_no_program(upgrading, monkeypatch):
    fleet = upgrading(2)
    fleet.join_kubernetes()
    for status in fleet.check().values():
        saved_facts.save(fleet.folder, status.name, status.raw, status.answers)
    monkeypatch.setattr("subprocess.Popen", None)
    argv = ["plan", "-i", fleet.folder / "inventory.yaml", "--facts", fleet.folder]
    result = CliRunner().invoke(main, argv, catch_exceptions=False)
    assert result.exit_code == 3 and "gpu02: waits for the budget of 1" in result.stdout
    order = json.loads(CliRunner().invoke(main, [*argv, "--json"]).stdout)["order"]
    assert [(wave["role"], wave["nodes"]) for wave in order["waves"]] == [
        ("canary", ["gpu01"]),
        ("wave", ["gpu02"]),
    ]
    assert "no scheduler was asked" in order["notes"][0]


def test_a_node_that_only_has_to_go_back_comes_first(upgrading):
    fleet = upgrading(2)
    fleet["gpu02"].installed = fleet["gpu02"].loaded = NEW
    fleet["gpu02"].edit_journal(turn={"run": "earlier", "after": True})
    waves = [(wave.role, wave.nodes) for wave in foreseen(fleet).waves]
    assert waves == [("return", ["gpu02"]), ("canary", ["gpu01"])]


def test_jobs_that_outlast_the_drain_hold_their_node(upgrading):
    fleet = upgrading(2)
    with_scheduler(fleet).busy_until = {"gpu01": 24 * HOUR}
    order = foreseen(fleet)
    assert [wave.nodes for wave in order.waves] == [["gpu02"]]
    assert "due to end by 2026-12-27 12:00 UTC" in order.held[0].reason.summary


def test_jobs_that_outlast_the_window_hold_their_node(upgrading):
    rollout = {"window": {"from": "11:00", "to": "22:00"}, "drain": {"timeout": "48h"}}
    fleet = upgrading(rollout=rollout)
    with_scheduler(fleet).busy_until = {"gpu01": 24 * HOUR}
    order = foreseen(fleet)
    assert not order.waves and "outlast rollout.window" in order.held[0].reason.summary


@pytest.mark.parametrize("earlier", [{"disruption": "restart"}, {"outcome": "failed"}])
def test_no_duration_is_invented(upgrading, earlier):
    fleet = upgrading(2, rollout={"soak": "1h"})
    with_earlier_turn(fleet["gpu01"], 5, **earlier)
    order = foreseen(fleet)
    assert document(order)["estimate"] is None and "none: no journal" in shown(order)


@pytest.mark.parametrize("seconds", [-600, "soon", 10**12])
def test_a_length_that_no_turn_can_have_had_is_passed_over(upgrading, seconds):
    fleet = upgrading(2)
    fleet.apply(limit=["gpu01"])
    fleet["gpu01"].edit_journal(
        last_turn=fleet["gpu01"].journal["last_turn"] | {"seconds": seconds}
    )
    assert foreseen(fleet).lengths[0].seconds == MINUTE  # by its passes


def test_a_turn_in_which_the_clock_was_set_gives_no_estimate(upgrading):
    fleet = upgrading(2)
    with_earlier_turn(fleet["gpu01"], 5)
    [entry] = fleet["gpu01"].journal["entries"]
    fleet["gpu01"].edit_journal(entries=[entry | {"started": "1970-01-01T00:00:00Z"}])
    assert foreseen(fleet).estimate is None


def test_a_window_whose_start_summer_time_skips_opens_as_the_clock_jumps(upgrading):
    window = {"days": ["sun"], "from": "02:30", "to": "03:15", "timezone": "Europe/Berlin"}
    fleet = upgrading(rollout={"window": window})
    with_earlier_turn(fleet["gpu01"], 20)
    fleet.clock.sleep((datetime(2027, 3, 27, tzinfo=UTC) - fleet.clock.now()).total_seconds())
    assert document(foreseen(fleet))["estimate"]["ends"] == "2027-03-28T01:20:00Z"


def test_a_kind_without_durations_makes_the_estimate_a_least(upgrading):
    fleet = upgrading(2)
    fleet["gpu02"].model = "0x2330"
    with_earlier_turn(fleet["gpu01"], 5)
    text = shown(foreseen(fleet))
    assert "at least 5 min" in text and "gpu02: no journal has its length" in text


def test_a_turn_of_this_release_counts_until_it_was_back_and_its_soak_goes_on(upgrading):
    fleet = upgrading(3, rollout={"soak": "30m", "max_unavailable": 2})
    with_scheduler(fleet)
    fleet.history.before("gpu01", "batch put_back", lambda: fleet.clock.sleep(4 * MINUTE))
    fleet.apply(limit=["gpu01"])
    fleet.clock.sleep(10 * MINUTE)
    order = foreseen(fleet)
    assert order.waves[0].waits_for == ["the canary's soak (30m)"]
    assert order.estimate.seconds == (20 + 5 + 5) * MINUTE


def test_windows_are_counted_in_their_own_zones(upgrading):
    """It is Saturday noon in UTC. Two turns of 40 minutes can begin in an hour."""
    window = {"days": ["sat"], "from": "13:00", "to": "14:00", "timezone": "Europe/Berlin"}
    late = {"window": {"days": ["mon"], "from": "23:30", "to": "00:30", "timezone": "Asia/Tokyo"}}
    nodes = {name: {"group": "late"} for name in ("gpu04", "gpu05")}
    fleet = upgrading(
        5, rollout={"window": window}, groups={"late": {"rollout": late}}, nodes=nodes
    )
    with_earlier_turn(fleet["gpu01"], 40)
    order = foreseen(fleet)
    assert [wave.nodes[0][-1] for wave in order.waves] == list("12453")
    assert [wave.role for wave in order.waves] == ["canary", "wave", "canary", "wave", "canary"]
    assert order.waves[2].waits_for == ["rollout.window (mon, 23:30 to 00:30 Asia/Tokyo)"]
    assert (order.estimate.windows, round(order.estimate.seconds)) == (3, 200 * MINUTE)
    assert order.estimate.ends.replace(microsecond=0) == datetime(2027, 1, 2, 12, 40, tzinfo=UTC)


def test_a_unit_whose_windows_never_meet_is_held(upgrading):
    fleet = upgrading(2, groups={"late": {"rollout": {"window": {"days": ["mon"]}}}})
    in_pairs(fleet, window={"days": ["sat"]})
    fleet.settings["nodes"]["gpu02"]["group"] = "late"
    order = foreseen(fleet)
    assert not order.waves and "never open together (sat, 00:00 to 00:00 UTC; mon" in shown(order)


def cloned(fleet, count):
    """The statuses of so many nodes like the fleet's first, in racks of 40 and in one group."""
    fleet.settings["nodes"] = {"gpu01": {"labels": {"rack": "r0"}}}
    original = fleet.check()["gpu01"]
    fleet.machines = {}
    fleet.settings["nodes"] = {
        f"n[{first:05}:{first + 39:05}]": {"labels": {"rack": f"r{first}"}, "group": "all_of_them"}
        for first in range(0, count, 40)
    }
    return [replace(original, node=node) for node in fleet.inventory().managed]


def test_a_long_rollout_is_a_few_lines_and_no_node_is_asked_for_often(upgrading, monkeypatch):
    fleet = upgrading(rollout={"max_unavailable": 20, "spread": {"by": "rack"}})
    fleet.settings["groups"] = {"all_of_them": {"rollout": {"max_unavailable": 2}}}
    statuses, asked, choose = cloned(fleet, 200), [], Slots.choose
    monkeypatch.setattr(Slots, "choose", lambda *a, **k: asked.append(1) or choose(*a, **k))
    order = foreseen(fleet, statuses=statuses)
    assert sum(len(wave.nodes) for wave in order.waves) == 200
    assert len(shown(order).splitlines()) <= 10 and len(asked) < 20 * 200


def test_the_question_names_the_members_that_are_only_drained(upgrading):
    fleet = upgrading(2)
    in_pairs(fleet)
    fleet["gpu02"].installed = fleet["gpu02"].loaded = NEW
    statuses = list(fleet.check().values())
    permission = NodePermission(Disruption.SAFE, False, fleet.identity())
    permission = if_confirmed(permission, Options((fleet.folder,), None, False), statuses)
    assert at_stake(permission, foreseen(fleet, statuses=statuses), 2) == (
        "This may reboot gpu01 and drain gpu02 as part of a unit, 2 at a time."
    )


def test_a_run_tells_how_far_it_has_come(upgrading):
    fleet = upgrading(3, rollout={"max_unavailable": 2, "soak": "30m"})
    fleet.apply_in_simulated_time()
    told = [(t.done, t.in_flight, dict(t.waiting), t.seconds_left) for t in fleet.tallies]
    rest = ["gpu02", "gpu03"]
    assert told[0] == (0, 1, {"for the canary": rest}, None)
    assert told[1] == (1, 0, {"for the canary's soak (30m)": rest}, 31 * MINUTE)
    assert (1, 2, {}, MINUTE) in told and told[-1] == (3, 0, {}, None)


def test_each_ending_is_told_although_the_slots_are_refilled_in_portions(upgrading):
    fleet = upgrading(20, rollout={"max_unavailable": 16})
    for number, machine in enumerate(fleet):
        machine.reboot_seconds += 7 * number
    fleet.apply_in_simulated_time()
    told = [(t.done, t.in_flight, sum(map(len, t.waiting.values()))) for t in fleet.tallies]
    assert {done for done, _, _ in told} == set(range(21))
    assert all(sum(counts) == 20 for counts in told)


@pytest.mark.parametrize(("forks", "at_once"), [(20, 32), (36, 36), (100, 39)])
def test_forks_raise_the_number_of_turns_at_once_up_to_the_budget(upgrading, forks, at_once):
    fleet = upgrading(42, rollout={"max_unavailable": 39})
    fleet.forks = forks
    assert len(foreseen(fleet).waves[1].nodes) == at_once
    fleet.apply_in_simulated_time()
    assert max(tally.in_flight for tally in fleet.tallies) == at_once


def test_an_estimate_that_has_run_out_is_made_anew_when_a_turn_ends(upgrading):
    fleet = upgrading(41, rollout={"max_unavailable": 32})
    for number, machine in enumerate(fleet):
        machine.reboot_seconds = 420 + 20 * number if number else 120
    fleet.apply_in_simulated_time()
    assert all(tally.seconds_left > 0 for tally in fleet.tallies if 1 < tally.done < 9)
