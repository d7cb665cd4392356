"""How many nodes are out of service at once, and which go first."""

import random
import threading

import pytest

from provisioner.rollout import context
from tests.loop.fakes.machine import NEW, OLD


@pytest.mark.parametrize(("budget", "size"), [(1, 1), (3, 3), ("30%", 2)])
def test_the_budget_is_used_and_never_exceeded(upgrading, budget, size):
    fleet = upgrading(7, rollout={"max_unavailable": budget})
    # After the canary, a whole batch must be in flight at once to pass this.
    together = threading.Barrier(size, timeout=20)
    for name in list(fleet.machines)[1:]:
        fleet.history.before(name, "reboot", together.wait)
    assert fleet.apply().states == ["changed"] * 7
    assert fleet.most_in_turn() == size


def test_a_canary_of_each_kind_is_back_before_another_of_its_kind_starts(upgrading):
    fleet = upgrading(4, rollout={"max_unavailable": 4})
    fleet["gpu03"].model = fleet["gpu04"].model = "0x20f1"
    together = threading.Barrier(2, timeout=20)
    for canary in ("gpu01", "gpu03"):
        fleet.history.before(canary, "reboot", together.wait)
    assert fleet.apply().exit_code == 0
    when = fleet.history.events.index
    assert when(("gpu01", "unlock")) < when(("gpu02", "lock"))
    assert when(("gpu03", "unlock")) < when(("gpu04", "lock"))


def test_a_canary_that_was_skipped_proves_nothing(upgrading):
    fleet = upgrading(3, rollout={"max_unavailable": 3})
    fleet.history.before("gpu01", "lock", lambda: fleet["gpu01"].jobs.append("train.py"))
    fleet["gpu02"].after_boot = {"gpus": 3}
    assert fleet.apply().held == {"gpu01": "rollout.busy", "gpu03": "rollout.halted"}


@pytest.mark.parametrize(("budget", "max_failures", "tried"), [(5, 0, 1), (5, 2, 3), (2, 4, 2)])
def test_failures_halt_the_rollout_and_keep_their_slots(
    upgrading, monkeypatch, budget, max_failures, tried
):
    fleet = upgrading(5, rollout={"max_unavailable": budget, "max_failures": max_failures})
    for machine in fleet:
        machine.after_boot = {"gpus": 3}
    # Each is of a kind of its own, and they are tried one after the other.
    models = ("0x20b5", "0x20f1", "0x20b0", "0x20b2", "0x2331")
    for machine, model in zip(fleet, models, strict=True):
        machine.model = model
    monkeypatch.setattr(context, "TURNS_AT_ONCE", 1)
    fleet.forks = 1
    result = fleet.apply()
    assert result.states == ["failed"] * tried + ["waiting"] * (5 - tried)
    assert "gpu" in result["gpu05"].wait_reason.summary


def test_an_unreachable_node_counts_against_the_budget(upgrading):
    fleet = upgrading(2)
    fleet["gpu02"].is_reachable = False
    assert "gpu02" in fleet.apply()["gpu01"].wait_reason.summary
    assert fleet["gpu01"].installed == OLD


def test_a_node_whose_gpus_serve_nobody_takes_nothing_from_the_fleet(healthy):
    fleet = healthy(2)
    fleet["gpu01"].loaded = None
    fleet["gpu02"].is_reachable = False
    assert fleet.apply().states == ["changed", "unreachable"]


def test_a_node_that_an_earlier_run_left_down_goes_first(upgrading):
    fleet = upgrading(3)
    fleet["gpu03"].failing.add("reboot")
    assert fleet.apply(limit=["gpu03"]).states == ["failed"]
    fleet["gpu03"].failing.clear()
    fleet.history.events.clear()
    assert fleet.apply().states == ["changed"] * 3
    assert fleet.history.nodes("reboot") == ["gpu03", "gpu01", "gpu02"]


def test_a_percentage_is_of_the_whole_inventory_and_not_of_the_selection(upgrading):
    fleet = upgrading(8, rollout={"max_unavailable": "25%"})
    fleet["gpu02"].is_reachable = False
    assert fleet.apply(limit=["gpu01", "gpu02"]).states == ["changed", "unreachable"]


@pytest.mark.parametrize("seed", range(8))
def test_a_random_rollout_keeps_every_promise(upgrading, seed):
    chance = random.Random(seed)
    budget, max_failures = chance.randint(1, 4), chance.randint(0, 3)
    fleet = upgrading(8, rollout={"max_unavailable": budget, "max_failures": max_failures})
    api = fleet.join_kubernetes()
    troubles = ["job", "protected pod", "bad boot", "bad transaction", "cordon"]
    trouble = {name: chance.choice(troubles + [None] * 12) for name in fleet.machines}
    for machine in fleet:
        api.start_pod(machine.name, f"pod-{machine.name}")
        match trouble[machine.name]:
            case "job":
                machine.jobs.append("train.py")
            case "protected pod":
                api.protected.add(f"pod-{machine.name}")
            case "bad boot":
                machine.after_boot = {"loaded": None}
            case "bad transaction":
                machine.failing.add("transact")
            case "cordon":
                api.nodes[machine.name]["spec"]["unschedulable"] = True
    theirs = api.cordoned

    result = fleet.apply()

    out = set(theirs)
    for name, event in fleet.history.events:
        if event == "cordon":
            out.add(name)
            assert len(out) <= budget
        elif event == "uncordon":
            out.remove(name)
        elif event in ("transact", "reboot"):
            assert name in out
            assert trouble[name] not in ("job", "protected pod")
    failed = {name for name, status in result.items() if status.state == "failed"}
    assert api.cordoned == theirs | failed
    assert len(failed) <= max_failures + budget
    for machine in fleet:
        assert (result[machine.name].state == "changed") == (machine.loaded == NEW)
        assert result[machine.name].state in ("changed", "waiting", "failed")
        assert machine.reboots <= 1
        assert not machine.is_locked


def test_a_thousand_nodes(healthy):
    fleet = healthy(1000, rollout={"max_unavailable": "2%"})
    behind = random.Random(0).sample(sorted(fleet.machines), 100)
    for name in behind:
        fleet[name].loaded = None
    assert fleet.apply().exit_code == 0
    assert sorted(fleet.history.nodes("reboot")) == sorted(behind)
    assert fleet.most_in_turn() <= 20
    assert all(machine.gpus_work and not machine.is_locked for machine in fleet)
