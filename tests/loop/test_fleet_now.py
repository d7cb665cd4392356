"""The budget is judged from the whole fleet as it is now.

A test whose name has a number, such as f01, is for that fault of the reference's rollout-faults.md.
"""

import threading
import time

import pytest

from provisioner.remote import lease, session
from provisioner.remote.shell import Failure
from provisioner.rollout.turns.halting import forecast_halt
from provisioner.rollout.turns.taken_down import Note, TakenDown
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD
from tests.loop.test_locks import take_lock


def power_off(machine):
    machine.is_reachable = False


def reason(result, name):
    return result[name].wait_reason.summary


@pytest.mark.parametrize("moment", ["download", "lock", "begin_pass", "reboot"])
def test_f01_a_second_run_at_any_moment_of_the_first_takes_no_second_node(upgrading, moment):
    fleet = upgrading(3)
    second = threading.Thread(target=lambda: fleet.apply(limit=["gpu02"], workstation="b"))
    in_reboot, may_boot = threading.Event(), threading.Event()

    def start_the_second():
        second.start()
        while second.is_alive() and not in_reboot.wait(0.01):
            pass

    fleet.history.before("gpu02", "reboot", lambda: (in_reboot.set(), may_boot.wait(20)))
    fleet.history.before("gpu01", moment, start_the_second)
    fleet.apply(limit=["gpu01"])
    may_boot.set()
    second.join()
    assert (fleet.most_in_turn(), len(fleet.history.nodes("reboot"))) == (1, 1)


def test_a_run_that_is_under_way_outlasts_anothers_brief_lock(upgrading, monkeypatch):
    fleet = upgrading(3)
    fleet.history.before("gpu01", "reboot", lambda: take_lock(fleet["gpu03"]))
    sleep = fleet.clock.sleep

    def sleep_while_the_other_ends(seconds):
        sleep(seconds)
        if fleet.clock.monotonic() > 100:
            fleet["gpu03"].run(lease.release, token="theirs")

    monkeypatch.setattr(fleet.clock, "sleep", sleep_while_the_other_ends)
    assert fleet.apply().states == ["changed"] * 3


def test_f02_a_node_that_dies_before_its_turn_halts_the_rollout(upgrading):
    fleet = upgrading(3)
    fleet.history.before("gpu01", "reboot", lambda: power_off(fleet["gpu02"]))
    result = fleet.apply()
    assert result.states == ["changed", "unreachable", "waiting"]
    assert fleet["gpu03"].installed == OLD


@pytest.mark.parametrize("workstation", ["a", "b"])
def test_f03_a_limit_does_not_hide_the_dead_canary(upgrading, workstation):
    fleet = upgrading(3)
    fleet["gpu01"].after_boot = {"is_reachable": False}
    halted = fleet.apply()
    result = fleet.apply(limit=["gpu03"], workstation=workstation)
    assert (result.held, fleet["gpu03"].installed) == ({"gpu03": "rollout.halted"}, OLD)
    assert "gpu01 (not back from a turn)" in reason(result, "gpu03")
    assert "gpu01" in forecast_halt(fleet.inventory(), list(halted.values()))


@pytest.mark.parametrize("after_boot", [{"is_reachable": False}, {"gpus": 3}])
def test_a_limit_does_not_get_round_max_failures_either(upgrading, after_boot):
    fleet = upgrading(4, rollout={"max_unavailable": 3})
    fleet["gpu01"].after_boot = after_boot
    fleet.apply()
    assert "max_failures (0) is used up by gpu01" in reason(fleet.apply(limit=["gpu03"]), "gpu03")
    assert fleet.apply().held.keys() == {"gpu02", "gpu03", "gpu04"}


def test_f17_a_node_without_work_that_dies_is_counted_and_is_not_called_ok(upgrading):
    fleet = upgrading(3)
    fleet["gpu02"].installed = fleet["gpu02"].loaded = NEW
    fleet.history.before("gpu01", "transact", lambda: power_off(fleet["gpu02"]))
    result = fleet.apply()
    assert (result.states, result.exit_code) == (["changed", "unreachable", "waiting"], 1)


def test_a_canary_that_breaks_later_is_not_called_changed(upgrading):
    fleet = upgrading(2)
    fleet.history.before("gpu02", "reboot", lambda: setattr(fleet["gpu01"], "loaded", None))
    assert fleet.apply().states == ["drifted", "changed"]


def test_a_run_that_is_stopped_calls_no_node_ok_by_its_first_look(upgrading):
    def interrupt():
        raise KeyboardInterrupt

    fleet = upgrading(2)
    fleet["gpu02"].installed = fleet["gpu02"].loaded = NEW
    fleet.history.before("gpu01", "reboot", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fleet.apply()
    assert fleet.result.states == ["failed", "waiting"]


def test_f22_a_failed_canary_holds_its_kind_back_and_no_other(upgrading):
    fleet = upgrading(3, rollout={"max_unavailable": 2, "max_failures": 1})
    fleet["gpu01"].failing.add("reboot")
    fleet["gpu03"].model = "0x20f1"
    result = fleet.apply()
    assert result.states == ["failed", "waiting", "changed"]
    assert "the canary gpu01 has not come back" in reason(result, "gpu02")


@pytest.fixture
def doomed(healthy):
    """Three nodes whose GPUs serve nobody yet, and that do not come back from a reboot."""
    fleet = healthy(3)
    for machine in fleet:
        machine.loaded, machine.after_boot = None, {"is_reachable": False}
    return fleet


@pytest.mark.parametrize(
    ("first", "second"),
    [({}, {}), ({}, {"workstation": "b"}), ({"limit": ["gpu01"]}, {"limit": ["gpu02"]})],
)
def test_f23_a_second_run_loses_no_second_new_node(doomed, first, second):
    doomed.apply(**first)
    assert doomed.apply(**second).held["gpu02"] == "rollout.halted"
    assert doomed.history.nodes("reboot") == ["gpu01"]


def test_a_node_is_noted_before_it_goes_down_since_its_run_may_be_killed(doomed):
    doomed.history.before("gpu01", "reboot", lambda: doomed.history.kill_after(0))
    with pytest.raises(Killed):
        doomed.apply()
    doomed.history.kill_after(None)
    assert doomed.apply(workstation="b").held["gpu02"] == "rollout.halted"


def test_the_notes_go_once_their_nodes_are_back(upgrading):
    fleet = upgrading(5)
    assert fleet.apply().exit_code == 0
    assert not any(machine.journal.get("others_down") for machine in fleet)
    assert list((fleet.folder / "a/taken-down").iterdir()) == []


def test_nothing_is_written_on_a_node_that_is_not_selected(upgrading):
    fleet = upgrading(3)
    assert fleet.apply(limit=["gpu01"]).exit_code == 0
    assert fleet["gpu02"].files == fleet["gpu03"].files == {}
    assert set(fleet.history.of("gpu02")) == {"roll_call"}


def test_a_halted_run_claims_no_node_and_names_the_budget_and_both_ways_out(upgrading):
    fleet = upgrading(4, rollout={"max_unavailable": 2})
    power_off(fleet["gpu03"])
    take_lock(fleet["gpu04"])
    summary = reason(fleet.apply(), "gpu01")
    assert "budget of 2 is used up by gpu04 (held by another run); gpu03 (not answering)" in summary
    assert "out_of_service" in summary and "--ignore-outages" in summary
    assert fleet.history.nodes("lock") == []


def test_a_node_that_is_out_of_service_is_never_contacted_and_in_no_budget(upgrading):
    retired = {"gpu04": {"out_of_service": "RMA 4711"}}
    fleet = upgrading(4, nodes=retired, rollout={"max_unavailable": "50%"})
    fleet.join_kubernetes().make_not_ready("gpu04")
    assert fleet.apply().states == ["changed"] * 3
    assert (fleet.history.of("gpu04"), fleet.inventory().budget) == ([], 1)


def test_setting_a_lost_node_out_of_service_lets_the_rollout_go_on(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].after_boot = {"is_reachable": False}
    fleet.apply()
    fleet.settings["nodes"] = {"gpu01": {"out_of_service": "it does not boot"}}
    assert fleet.apply().states == ["changed"]


def test_ignoring_outages_discounts_dead_and_cordoned_nodes(upgrading):
    fleet = upgrading(4)
    fleet.join_kubernetes().nodes["gpu04"]["spec"]["unschedulable"] = True
    power_off(fleet["gpu03"])
    result = fleet.apply(limit=["gpu01", "gpu02"], ignore_outages=True)
    assert (result.exit_code, fleet.most_in_turn()) == (0, 1)


@pytest.mark.parametrize("trouble", ["lost", "locked"])
def test_ignoring_outages_does_not_discount_this_tools_own(upgrading, trouble):
    fleet = upgrading(2, rollout={"max_failures": 1})
    if trouble == "lost":
        fleet["gpu01"].after_boot = {"is_reachable": False}
        fleet.apply()
    else:
        take_lock(fleet["gpu01"])
    assert fleet.apply(limit=["gpu02"], ignore_outages=True).held == {"gpu02": "rollout.halted"}


def test_the_claims_of_two_killed_runs_do_not_block_each_other(upgrading):
    fleet = upgrading(2)
    for machine in fleet:
        machine.edit_journal(turn={"run": f"killed at {machine.name}"})
    assert (fleet.apply().states, fleet.most_in_turn()) == (["changed"] * 2, 1)


def test_a_mere_claim_is_no_licence_to_exceed_the_budget(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].edit_journal(turn={"run": "killed"})
    power_off(fleet["gpu02"])
    assert fleet.apply().held == {"gpu01": "rollout.halted"}
    assert (fleet["gpu01"].installed, fleet["gpu01"].journal["turn"]) == (OLD, None)


def test_turns_that_start_together_share_a_roll_call_and_probe_no_other_node(healthy):
    fleet = healthy(60, rollout={"max_unavailable": 20})
    for name in list(fleet.machines)[:21]:
        fleet[name].has_persistence = False
    assert fleet.apply().exit_code == 0
    # The first look, the canary, the other twenty, and forgetting them.
    assert len(fleet.history.of("gpu30", "roll_call")) == 3
    assert len(fleet.history.of("gpu60", "roll_call")) == 4
    assert len(fleet.history.of("gpu30", "probe")) == 2


def test_an_unreachable_api_server_does_not_block_an_excluded_node_without_a_kubelet(upgrading):
    fleet = upgrading(2, nodes={"gpu02": {"kubernetes": {"exclude": True}}})
    fleet.join_kubernetes().is_reachable = False
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting", "changed"], {"gpu01": "rollout.drain"})


def test_a_node_that_dies_during_a_turn_does_not_stop_it(upgrading):
    fleet = upgrading(2)
    fleet.history.before("gpu01", "begin_pass", lambda: power_off(fleet["gpu02"]))
    assert fleet.apply().states == ["changed", "unreachable"]


def test_a_node_whose_gpus_are_down_for_its_own_reasons_does_not_count(upgrading):
    fleet = upgrading(2)
    fleet["gpu02"].loaded = None
    assert fleet.apply(limit=["gpu01"]).states == ["changed"]


def test_a_lost_node_that_had_no_witness_is_only_silent_to_another_workstation(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].after_boot = {"is_reachable": False}
    fleet.apply(limit=["gpu01"])
    assert "gpu01 (not answering)" in reason(fleet.apply(workstation="b"), "gpu02")


@pytest.mark.parametrize("workstation", ["a", "b"])
@pytest.mark.parametrize(("budget", "state"), [(1, "waiting"), (2, "changed")])
def test_a_node_in_another_runs_reboot_is_out_but_has_not_failed(
    upgrading, workstation, budget, state
):
    def run_another_while_it_is_away():
        fleet["gpu01"].is_reachable = False
        results.append(fleet.apply(limit=["gpu02"], workstation=workstation, ignore_outages=True))
        fleet["gpu01"].is_reachable = True

    fleet, results = upgrading(3, rollout={"max_unavailable": budget}), []
    fleet["gpu03"].installed = fleet["gpu03"].loaded = NEW
    fleet.history.before("gpu01", "finish_pass", run_another_while_it_is_away)
    assert fleet.apply(limit=["gpu01", "gpu03"]).exit_code == 0
    assert results[0].states == [state]


def test_a_workstation_forgets_a_lost_node_that_another_has_brought_back(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].after_boot = {"is_reachable": False}
    fleet.apply(limit=["gpu01"])
    fleet["gpu01"].is_reachable = True
    assert fleet.apply(limit=["gpu01"], workstation="b", break_lock=True).exit_code == 0
    assert fleet.apply(limit=["gpu01"]).states == ["ok"]
    power_off(fleet["gpu01"])
    assert fleet.apply(limit=["gpu02"], ignore_outages=True).states == ["changed"]


def test_a_node_that_is_lost_while_the_prompt_waits_is_not_forgotten(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].after_boot = {"is_reachable": False}
    result = fleet.apply(ignore_outages=True, prompt=lambda: fleet.apply(limit=["gpu01"]))
    assert "gpu01 (not back from a turn)" in reason(result, "gpu02")


def test_the_end_of_a_turn_does_not_forget_the_next_runs_turn_on_that_node(upgrading):
    fleet = upgrading(2)
    inventory = fleet.inventory()
    first, second, third = (
        TakenDown(fleet.context(inventory, fleet.identity()), []) for _ in range(3)
    )
    first.goes_down("gpu01")
    # The first run has unlocked the node, but calls the roll for another before it notices.
    second.goes_down("gpu01")
    first.calls(["gpu02"], [])
    first.is_back("gpu01")
    third.calls(["gpu01"], [])
    assert first.about("gpu01") == third.about("gpu01") == Note("gpu01", "run-2", claim=0)


def test_the_end_of_a_turn_forgets_that_an_earlier_run_had_lost_the_node(upgrading):
    fleet = upgrading(2)
    notes = TakenDown(fleet.context(fleet.inventory(), fleet.identity()), ["gpu02"])
    lost = {"gpu01": {"run": "earlier", "claim": 0, "failed": True}}
    notes.learn({"gpu02": lost}, in_service=[])
    notes.goes_down("gpu01")
    notes.is_back("gpu01")
    assert notes.calls(["gpu02"], [])["gpu02"].forget == lost


def test_the_note_of_a_runs_second_claim_is_not_forgotten_with_that_of_its_first(upgrading):
    def call_the_witness(notes, going_down=(), in_service=()):
        call = notes.calls(["gpu02"], going_down)["gpu02"]
        answer = fleet["gpu02"].run(session.roll_call, **vars(call))["roll_call"]
        notes.learn({"gpu02": answer["others_down"]}, in_service)

    fleet = upgrading(2)
    claimant, other = (
        TakenDown(fleet.context(fleet.inventory(), fleet.identity(), workstation), ["gpu02"])
        for workstation in "ab"
    )
    call_the_witness(claimant, going_down=["gpu01"])
    claimant.stays_up("gpu01")
    call_the_witness(other)
    call_the_witness(other, in_service=["gpu01"])
    call_the_witness(claimant, going_down=["gpu01"])
    call_the_witness(other)
    assert other.about("gpu01") == Note("gpu01", "run-1", claim=1)


def test_a_turn_that_fails_during_the_roll_call_for_another_stops_that_one(upgrading):
    def let_gpu03_fail():
        may_fail.set()
        while ("gpu03", "unlock") not in fleet.history.events[-3:]:
            time.sleep(0.01)
        time.sleep(0.2)

    fleet, may_fail = upgrading(4, rollout={"max_unavailable": 2}), threading.Event()
    fleet["gpu03"].failing.add("reboot")
    fleet.history.before("gpu03", "reboot", lambda: may_fail.wait(20))
    fleet.history.before("gpu04", "lock", let_gpu03_fail)
    assert fleet.apply().states == ["changed", "changed", "failed", "waiting"]


def test_a_node_that_is_out_as_its_turn_begins_goes_on_although_it_is_back_at_once(upgrading):
    fleet = upgrading(2)
    api = fleet.join_kubernetes()
    for node in api.nodes.values():
        node["spec"]["unschedulable"] = True
    fleet.history.before("gpu01", "note", lambda: api.nodes["gpu01"]["spec"].clear())
    assert fleet.apply(limit=["gpu01"]).states == ["changed"]
    assert fleet.history.nodes("cordon") == ["gpu01"]


def test_an_excluded_node_goes_ahead_of_cordons_that_cannot_be_read(upgrading):
    fleet = upgrading(2, nodes={"gpu02": {"kubernetes": {"exclude": True}}})
    api = fleet.join_kubernetes()
    api.nodes["gpu01"]["spec"]["unschedulable"] = True
    assert fleet.apply(limit=["gpu02"]).states == ["waiting"]
    api.is_reachable = False
    assert fleet.apply(limit=["gpu02"]).states == ["changed"]


def test_a_node_whose_lock_cannot_be_read_counts_and_is_not_called_silent(upgrading, monkeypatch):
    def fail(*_, **__):
        raise Failure("lock.json is damaged")

    fleet = upgrading(2)
    monkeypatch.setattr(fleet["gpu02"], "run", fail)
    assert "gpu02 (of unknown state" in reason(fleet.apply(limit=["gpu01"]), "gpu01")
