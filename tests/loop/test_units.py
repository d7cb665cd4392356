"""Nodes that go together are drained, changed, verified and returned as one."""

from contextlib import suppress

import pytest

from provisioner.rollout.nodes.subject import NodeSubject
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD
from tests.loop.remediating import remediate
from tests.loop.test_locks import take_lock
from tests.loop.test_quarantine import ALWAYS
from tests.loop.test_turn import with_scheduler

POD_A = ["gpu01", "gpu02"]


def in_pairs(fleet, **rollout):
    """gpu01 and gpu02 are the pod a, and so on. Returns their scheduler."""
    labels = {name: {"labels": {"pod": "abcd"[i // 2]}} for i, name in enumerate(fleet.machines)}
    fleet.settings["nodes"] = labels
    fleet.settings["rollout"] = {"together": "pod", "max_unavailable": 2, **rollout}
    return with_scheduler(fleet)


def steps(fleet, *events):
    return [event for _, event in fleet.history.events if event in events]


def test_each_step_is_taken_by_all_members_before_the_next(upgrading):
    fleet = upgrading(4)
    in_pairs(fleet, max_unavailable=3)
    assert fleet.apply().states == ["changed"] * 4
    events = ("batch take_out", "transact", "batch await_ready", "batch put_back")
    assert steps(fleet, *events) == [event for event in events for _ in POD_A] * 2
    assert sorted(fleet.history.nodes("transact")[:2]) == POD_A


def test_a_member_with_nothing_to_do_is_drained_with_the_others(upgrading):
    fleet = upgrading(2)
    in_pairs(fleet)
    fleet["gpu02"].installed = fleet["gpu02"].loaded = NEW
    assert fleet.apply().states == ["changed", "ok"]
    assert steps(fleet, "batch take_out", "reboot", "batch put_back") == [
        *["batch take_out"] * 2,
        "reboot",
        *["batch put_back"] * 2,
    ]


def test_a_member_that_serves_nobody_catches_up_alone(healthy):
    fleet = healthy(2)
    in_pairs(fleet, max_unavailable=1)
    fleet.settings |= {"drift": {"quarantine": True, "repair": "reboot"}}
    fleet.settings["rollout"] |= ALWAYS
    fleet.schedulers, api = [], fleet.join_kubernetes()
    fleet["gpu02"].health.strike()
    assert remediate(fleet).states == ["ok", "changed"]
    assert (fleet.history.nodes("cordon"), api.cordoned) == (["gpu02"], set())


@pytest.mark.parametrize(
    ("rollout", "limit", "words"),
    [
        ({}, ["gpu01"], "--limit would split the unit pod=a, which takes one turn: add gpu02"),
        ({"max_unavailable": 1}, None, "all of its 2 nodes, but the budget is 1"),
        ({"spread": {"by": "pod"}}, None, "rollout.spread for pod=a lets only 1 of gpu[01:02]"),
    ],
)
def test_what_would_split_a_unit_is_refused(upgrading, rollout, limit, words):
    fleet = upgrading(2)
    in_pairs(fleet, **rollout)
    result = fleet.apply(limit=limit)
    assert words in result["gpu01"].wait_reason.summary
    assert (result.exit_code, steps(fleet, "batch take_out", "transact")) == (4, [])


def test_harmless_work_needs_no_unit(healthy):
    fleet = healthy(2)
    in_pairs(fleet, max_unavailable=1)
    fleet["gpu01"].has_holds = False
    assert fleet.apply(limit=["gpu01"]).states == ["changed"]


@pytest.mark.parametrize(
    "hinder",
    [
        lambda machine: setattr(machine, "is_reachable", False),
        lambda machine: setattr(machine, "can_roll_back", False),
        lambda machine: machine.failing.add("download"),
        lambda machine: machine.edit_journal(paused={"reason": "x", "owner": "y", "since": "z"}),
        take_lock,
    ],
)
def test_one_member_that_cannot_be_changed_holds_back_its_unit_and_no_other(upgrading, hinder):
    fleet = upgrading(4)
    in_pairs(fleet, max_unavailable=3)
    hinder(fleet["gpu02"])
    result = fleet.apply()
    assert result.held["gpu01"] == "rollout.unit" and "gpu02" in result["gpu01"].wait_reason.summary
    assert sorted(fleet.history.nodes("batch take_out")) == ["gpu03", "gpu04"]


def test_a_member_that_is_out_of_service_is_no_part_of_its_unit(upgrading):
    fleet = upgrading(2)
    in_pairs(fleet, max_unavailable=1)
    fleet.settings["nodes"]["gpu02"]["out_of_service"] = "RMA 4711"
    assert fleet.apply().states == ["changed"]


def test_if_one_drain_fails_all_go_back_unchanged(upgrading):
    fleet = upgrading(2)
    scheduler = in_pairs(fleet)
    scheduler.blocking.add("gpu02")
    assert fleet.apply().held == {"gpu01": "rollout.unit", "gpu02": "rollout.drain"}
    assert (steps(fleet, "transact"), scheduler.closed_by_us) == ([], set())


def test_a_member_that_breaks_while_it_waits_in_vain_is_not_handed_back(upgrading):
    fleet = upgrading(2)
    scheduler = in_pairs(fleet)
    scheduler.blocking.add("gpu02")

    def drain_slowly():
        fleet.clock.sleep(100)
        fleet["gpu01"].loaded = None

    fleet.history.before("gpu02", "batch take_out", drain_slowly)
    fleet.apply_in_simulated_time()
    assert (steps(fleet, "transact"), scheduler.closed_by_us) == ([], {"gpu01"})


def test_a_member_that_breaks_while_the_others_are_verified_is_not_handed_back(
    upgrading, monkeypatch
):
    fleet = upgrading(2)
    scheduler = in_pairs(fleet)

    def await_peers(subject, turn):
        if subject.status.name == "gpu02":
            fleet.clock.sleep(100)
            fleet["gpu01"].loaded = None

    monkeypatch.setattr(NodeSubject, "await_peers", await_peers)
    assert fleet.apply_in_simulated_time()["gpu01"].state == "drifted"
    assert "gpu01" in scheduler.closed_by_us


def test_a_job_on_one_member_keeps_all_from_changing(upgrading):
    fleet = upgrading(2)
    in_pairs(fleet).members.clear()
    fleet["gpu02"].jobs = ["train.py"]
    assert fleet.apply().held == {"gpu01": "rollout.unit", "gpu02": "rollout.busy"}
    assert steps(fleet, "transact") == []


@pytest.mark.parametrize("trouble", ["failing", "refusing"])
def test_a_unit_that_is_half_changed_stays_out_until_it_is_whole(upgrading, trouble):
    fleet = upgrading(4)
    scheduler = in_pairs(fleet)
    getattr(fleet["gpu02"], trouble).add("transact")
    result = fleet.apply()
    assert result.states == ["waiting", "failed", "waiting", "waiting"]
    assert "stays out of service until gpu02" in result["gpu01"].wait_reason.summary
    assert scheduler.closed_by_us == set(POD_A)

    getattr(fleet["gpu02"], trouble).clear()
    for too_little in ({"allow": "safe"}, {"limit": ["gpu01"]}):
        assert fleet.apply(**too_little).exit_code == 4
        assert scheduler.closed_by_us == set(POD_A)
    assert (fleet.apply().exit_code, scheduler.closed_by_us) == (0, set())


def test_a_new_fault_on_one_member_keeps_all_out(upgrading):
    fleet = upgrading(2)
    scheduler = in_pairs(fleet)
    fleet["gpu02"].after_boot = {"gpus": 3}
    assert fleet.apply().states == ["waiting", "failed"]
    assert scheduler.closed_by_us == set(POD_A)

    fleet.settings["nodes"]["gpu02"]["out_of_service"] = "RMA 4711"
    assert (fleet.apply().exit_code, scheduler.closed_by_us) == (0, {"gpu02"})


def test_an_after_hook_that_fails_on_one_member_keeps_all_out(upgrading):
    fleet = upgrading(2)
    scheduler = in_pairs(fleet, hooks={"after": ["sh", "-c", '[ "$PROVISIONER_NODE" = gpu01 ]']})
    assert fleet.apply().states == ["waiting", "failed"]
    assert scheduler.closed_by_us == set(POD_A)


def test_wherever_a_run_is_killed_no_half_changed_unit_serves_and_one_apply_finishes(upgrading):
    whole = upgrading(2)
    in_pairs(whole)
    whole.apply_in_simulated_time()
    for count in range(4, len(whole.history.events), 3):
        fleet = upgrading(2)
        scheduler = in_pairs(fleet)
        fleet.history.kill_after(count)
        with suppress(Killed):
            fleet.apply_in_simulated_time()
        fleet.history.kill_after(None)
        fleet.apply_in_simulated_time("safe", break_lock=True)
        if {machine.loaded for machine in fleet} == {OLD, NEW}:
            assert scheduler.closed_by_us == set(POD_A), count
        result = fleet.apply_in_simulated_time(break_lock=True)
        assert (result.exit_code, scheduler.closed_by_us) == (0, set()), count


def test_no_member_catches_up_with_one_that_is_blocked_on_the_old_driver(upgrading):
    fleet = upgrading(2)
    in_pairs(fleet)
    fleet["gpu01"].loaded = None
    take_lock(fleet["gpu02"])
    assert fleet.apply().held["gpu01"] == "rollout.unit"
    assert steps(fleet, "batch take_out", "reboot") == []
