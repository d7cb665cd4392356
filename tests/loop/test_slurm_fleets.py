"""Slurm beside other schedulers, the ways to reach it, and its quarantine."""

import shlex
from unittest import mock

import pytest

from provisioner.rollout.schedulers import slurm_client
from provisioner.rollout.schedulers.protocol import Blocked
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW
from tests.loop.fakes.slurm import FakeSlurm
from tests.loop.remediating import remediate
from tests.loop.test_quarantine import break_down, mend
from tests.loop.test_slurm import UPDATES, reason_to_wait


@pytest.fixture
def restarting(healthy):
    """Makes a fleet whose nodes each need a turn, of the kind that is quickest to plan."""

    def make(count=1, **settings):
        fleet = healthy(count, **settings)
        for machine in fleet:
            machine.has_persistence = False
        return fleet

    return make


def slurm_of(fleet, **names):
    """A cluster of some of the machines. Each keyword is a name in Slurm."""
    machines = {own: fleet[name] for own, name in names.items()}
    return FakeSlurm(machines, fleet.clock, fleet.history)


def mixed(fleet):
    """gpu01 is under Slurm, and gpu02 under Kubernetes."""
    fleet.settings["nodes"] = {"gpu01": {"slurm": None}}
    del fleet.join_kubernetes().nodes["gpu01"]
    return slurm_of(fleet, gpu01="gpu01")


def scheduler_of(fleet):
    return fleet.context(fleet.inventory(), fleet.identity()).schedulers[-1]


def test_a_cluster_is_read_with_one_call_on_a_node_that_answers(healthy):
    fleet = healthy(3)
    slurm = fleet.join_slurm()
    slurm.update("gpu03", "DOWN", "fan")
    slurm.submit("gpu02", seconds=10, limit=60)
    fleet["gpu01"].is_reachable = False
    scheduler = scheduler_of(fleet)
    assert [each.is_available for each in scheduler.read().values()] == [True, True, False]

    fleet.history.events.clear()
    workloads = scheduler.workloads()
    assert fleet.history.events == [("gpu02", "slurm_command")]
    assert [each.jobs for each in workloads.values()] == [0, 1, 0]
    assert (workloads["gpu02"].due_to_end - fleet.clock.now()).total_seconds() == 60


@pytest.mark.parametrize("via", ["local", "admin@login"])
def test_scontrol_runs_where_via_says(restarting, monkeypatch, via):
    fleet = restarting(defaults={"slurm": {"via": via}})
    slurm = fleet.join_slurm()

    def run_here(argv):
        if via == "local":
            return slurm.run(argv)
        assert (argv[0], argv[-2]) == ("ssh", via)
        return slurm.run(shlex.split(argv[-1]))

    monkeypatch.setattr(slurm_client, "run_here", run_here)
    assert fleet.apply().states == ["changed"]
    assert fleet.history.of("gpu01", "slurm_command", *UPDATES) == ["slurm drain", "slurm undrain"]


def test_two_clusters_may_each_have_a_node_of_one_name(restarting):
    nodes = {name: {"slurm": {"cluster": name, "node_name": "n1"}} for name in ("gpu01", "gpu02")}
    fleet = restarting(2, nodes=nodes)
    slurm_of(fleet, n1="gpu01").is_up = False
    slurm_of(fleet, n1="gpu02")
    assert fleet.apply().held == {"gpu01": "rollout.drain"}
    assert fleet.history.nodes("slurm drain") == ["gpu02"]


@pytest.mark.parametrize("is_drained_again", [False, True])
def test_a_drain_that_was_lifted_during_a_wait_is_not_confirmed(healthy, is_drained_again):
    fleet = healthy()
    slurm = fleet.join_slurm()
    scheduler, turn = scheduler_of(fleet), mock.Mock(owner="ana")
    scheduler.read()
    handover = scheduler.handover(fleet.inventory().nodes["gpu01"], turn)
    turn.owed = handover.will_owe("boot")
    handover.take_out()
    handover.confirm_out()

    slurm.update("gpu01", "RESUME")
    fleet.clock.sleep(5)
    if is_drained_again:
        slurm.submit("gpu01", seconds=60)
        slurm.update("gpu01", "DRAIN", "fan")
    with pytest.raises(Blocked, match="someone resumed it"):
        handover.confirm_out()


def test_a_member_that_is_resumed_while_it_waits_for_its_unit_is_not_changed(restarting):
    rollout = {"together": "pod", "max_unavailable": 2}
    fleet = restarting(2, defaults={"labels": {"pod": "a"}}, rollout=rollout)
    slurm = fleet.join_slurm()

    def resume_after_its_drain():
        fleet.history.before("gpu01", "probe", lambda: slurm.update("gpu01", "RESUME"))

    fleet.history.before("gpu01", "slurm drain", resume_after_its_drain)
    assert "someone resumed it" in reason_to_wait(fleet.apply())
    assert fleet.history.nodes("set_persistence") == []


def test_a_changed_node_that_stays_drained_gets_a_warning(restarting):
    fleet = restarting(2, rollout={"max_unavailable": 2})
    fleet.join_slurm().update("gpu01", "DRAIN", "fan")
    result = fleet.apply()
    assert {each.summary for status in result.values() for each in status.findings} == {
        "it was changed, but is given no work: Slurm has it as IDLE+DRAIN (fan)"
    }


def test_a_node_that_slurm_does_not_know_is_not_disrupted(restarting):
    fleet = restarting(defaults={"slurm": True})
    slurm_of(fleet, dgx1="gpu01")
    assert "Slurm has no node named gpu01. Set slurm.node_name" in reason_to_wait(fleet.apply())
    assert not fleet["gpu01"].has_persistence


@pytest.mark.parametrize("silent", ["gpu01", "gpu02"])
def test_a_scheduler_that_cannot_be_read_holds_back_only_its_own_nodes(restarting, silent):
    fleet = restarting(2)
    slurm = mixed(fleet)
    slurm.is_up, fleet.api.is_reachable = silent != "gpu01", silent != "gpu02"
    assert fleet.apply().held == {silent: "rollout.drain"}
    assert [machine.name for machine in fleet if not machine.has_persistence] == [silent]


def test_drains_that_cannot_be_read_do_not_hold_back_a_node_outside_slurm(restarting):
    fleet = restarting(2)
    slurm = mixed(fleet)
    slurm.update("gpu01", "DRAIN", "fan")
    assert fleet.apply(limit=["gpu02"]).held == {"gpu02": "rollout.halted"}
    slurm.is_up = False
    assert fleet.apply(limit=["gpu02"]).states == ["changed"]


@pytest.mark.parametrize("silent", ["gpu01", "gpu02"])
def test_a_scheduler_that_cannot_be_read_does_not_stop_the_others_quarantine(healthy, silent):
    fleet = healthy(2, drift={"quarantine": True})
    slurm = mixed(fleet)
    for machine in fleet:
        break_down(machine)
    slurm.is_up, fleet.api.is_reachable = silent != "gpu01", silent != "gpu02"
    assert "could not be kept up" in remediate(fleet).keeper.error
    assert ("DRAIN" in slurm.state("gpu01")) == (silent == "gpu02")
    assert bool(fleet.api.cordoned) == (silent == "gpu01")


def test_a_node_is_drained_with_its_jobs_then_mended_by_apply_and_returned(healthy):
    fleet = healthy(drift={"quarantine": True})
    slurm = fleet.join_slurm(release="22.05")
    slurm.submit("gpu01", seconds=10)
    break_down(fleet["gpu01"])
    remediate(fleet)
    reason = slurm.nodes["gpu01"].reason
    assert reason.startswith("provisioner: quarantine since 2026-12-26T12:00:00Z (driver.mismatch")
    assert slurm.state("gpu01") == "ALLOCATED+DRAIN"

    assert fleet.apply().states == ["changed"]
    assert (slurm.state("gpu01"), slurm.nodes["gpu01"].reason) == ("DOWN+DRAIN", reason)

    remediate(fleet)
    fleet.clock.sleep(5)
    assert slurm.takes_jobs("gpu01") and slurm.lost_jobs == []


def test_a_quarantine_neither_takes_over_anothers_drain_nor_lifts_one(healthy):
    fleet = healthy(2, drift={"quarantine": True})
    slurm = fleet.join_slurm()
    slurm.update("gpu01", "DRAIN", "fan")
    for machine in fleet:
        break_down(machine)
    remediate(fleet)
    slurm.update("gpu02", "DRAIN", "fan")
    for machine in fleet:
        mend(machine)
    remediate(fleet)
    assert {(slurm.state(name), node.reason) for name, node in slurm.nodes.items()} == {
        ("IDLE+DRAIN", "fan")
    }


def test_the_reservation_of_a_killed_run_is_lifted_by_the_next(healthy):
    fleet = healthy(drift={"quarantine": True})
    slurm = fleet.join_slurm()
    fleet["gpu01"].loaded = NEW
    fleet.history.before("gpu01", "slurm drain", lambda: fleet.history.kill_after(0))
    with pytest.raises(Killed):
        remediate(fleet)
    fleet.history.kill_after(None)
    assert slurm.nodes["gpu01"].reason.startswith("provisioner: about to quarantine")
    mend(fleet["gpu01"])
    remediate(fleet)
    assert "DRAIN" not in slurm.state("gpu01")


@pytest.mark.parametrize(
    ("drained_after", "state"),
    [(5, "waiting"), (600, "waiting"), (7200, "changed"), (None, "changed")],
)
def test_a_canary_that_was_drained_in_its_soak_halts_later_runs(upgrading, drained_after, state):
    """A drain from before the soak, or from after it, says nothing of the change."""
    fleet = upgrading(2, rollout={"soak": "30m", "max_unavailable": 2})
    slurm = fleet.join_slurm()
    if drained_after is None:
        slurm.update("gpu01", "DRAIN", "NHC: check_gpu failed")
    fleet.apply(limit=["gpu01"])
    if drained_after:
        fleet.clock.sleep(drained_after)
        slurm.update("gpu01", "DRAIN", "NHC: check_gpu failed")
    fleet.clock.sleep(86400)
    # What the canary's probe said is some minutes old by the time that turns begin.
    fleet.history.before("gpu02", "probe", lambda: fleet.clock.sleep(300))

    result = fleet.apply()
    assert result["gpu02"].state == state
    if state == "waiting":
        assert "soak: Slurm has it as IDLE+DRAIN (NHC" in result["gpu02"].wait_reason.summary
        slurm.update("gpu01", "RESUME")
        fleet.clock.sleep(10)
        assert fleet.apply().states == ["ok", "changed"]
