"""A disrupted node returns to service only once it has passed the diagnostics."""

import pytest

from tests.loop.fakes.dcgm import MISMATCH, NARROW_LINK
from tests.loop.fakes.gpu_health import ADDRESSES, GpuFault
from tests.loop.test_gate import BEYOND_REPAIR, edit_probe, in_mig_mode, kill_in, out, strike_before
from tests.loop.test_health import ids, runs_killed_at_each_point
from tests.loop.test_locks import steal_lock
from tests.loop.test_turn import with_scheduler


def test_diagnostics_outlast_the_lease_and_come_before_the_return(disrupting):
    fleet = disrupting(diagnostics=3)
    locks = []
    fleet.history.before(
        "gpu01", "batch put_back", lambda: locks.append(fleet["gpu01"].probe()["state"]["lock"])
    )
    assert (fleet.apply().states, fleet["gpu01"].dcgm.runs) == (["changed"], [3])
    steps = fleet.history.of("gpu01", "batch await_ready", "diagnose", "batch put_back")
    assert list(dict.fromkeys(steps)) == ["batch await_ready", "diagnose", "batch put_back"]
    assert fleet.clock.monotonic() >= 900 and locks[0]["token"] == "run-1"


def test_a_node_that_was_not_disrupted_is_not_tested(disrupting):
    fleet = disrupting(diagnostics=1)
    fleet.schedulers[0].blocking.add("gpu01")
    assert (fleet.apply().held, fleet["gpu01"].dcgm.runs) == ({"gpu01": "rollout.drain"}, [])


def test_a_hardware_failure_is_a_down_finding_until_a_later_pass(disrupting):
    fleet = disrupting(2, diagnostics=2)
    dcgm = fleet["gpu01"].dcgm
    dcgm.results = {1: MISMATCH}
    for result in (fleet.apply(), fleet.apply()):
        assert (result.states, out(fleet)) == (["failed", "waiting"], {"gpu01"})
        assert f"GPU {ADDRESSES[1]} failed `dcgmi diag -r 2`" in result["gpu01"].failure.cause
    (outage,) = fleet.check()["gpu01"].outages
    assert (outage.id, outage.gpus) == ("health.diagnostics", (ADDRESSES[1],))
    assert "A memory mismatch" in outage.summary and "serial 16500" in outage.summary
    dcgm.results = {}
    assert (fleet.apply().exit_code, fleet.check().exit_code, dcgm.runs) == (0, 0, [2, 2, 2])


def test_a_pass_at_a_lower_level_does_not_end_a_failure_but_a_person_can(disrupting):
    fleet = disrupting(diagnostics=2)
    fleet["gpu01"].dcgm.results = {1: MISMATCH}
    fleet.apply()
    fleet["gpu01"].dcgm.results = {}
    fleet.settings["defaults"]["health"]["diagnostics"] = 1
    assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"})
    assert [finding.id for finding in fleet.acknowledge("gpu01").closed] == ["health.diagnostics"]
    assert (fleet.apply().exit_code, out(fleet)) == (0, set())


def test_an_acknowledged_node_must_still_pass(disrupting):
    fleet = disrupting(diagnostics=1)
    fleet["gpu01"].dcgm.results = {1: MISMATCH}
    fleet.apply()
    fleet.acknowledge("gpu01")
    assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"})


def test_an_ignored_failure_is_a_warning_and_excuses_no_later_one(disrupting):
    fleet = disrupting(diagnostics=1, ignore=["health.diagnostics"])
    fleet["gpu01"].dcgm.results = {1: MISMATCH}
    status = fleet.apply()["gpu01"]
    assert (status.state, ids(status), out(fleet)) == ("changed", ["health.diagnostics"], set())
    fleet.settings["defaults"]["health"]["ignore"] = []
    fleet["gpu01"].loaded = None
    assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"})


def test_a_configuration_complaint_is_said_for_a_day_and_holds_nothing(disrupting):
    fleet = disrupting(diagnostics=1)
    fleet["gpu01"].dcgm.results = {0: NARROW_LINK}
    status = fleet.apply()["gpu01"]
    assert (status.state, out(fleet)) == ("changed", set())
    assert "(configuration): The PCIe link is narrow" in status.findings[0].summary
    fleet.clock.sleep(25 * 3600)
    assert ids(fleet.check()["gpu01"]) == []


@pytest.mark.parametrize(
    ("trouble", "words"),
    [({"results": {3: "Skip"}}, f"GPU {ADDRESSES[3]}: no test"), ({"hangs": True}, "not finish")],
)
def test_diagnostics_that_prove_nothing_keep_the_node_out_and_blame_no_gpu(
    disrupting, trouble, words
):
    fleet = disrupting(diagnostics=2)
    vars(fleet["gpu01"].dcgm).update(trouble)
    assert (words in fleet.apply()["gpu01"].failure.cause, out(fleet)) == (True, {"gpu01"})
    assert fleet.check()["gpu01"].outages == ()


def test_a_fault_that_the_load_brings_out_keeps_a_node_out_that_has_passed(disrupting):
    fleet = disrupting(diagnostics=1)
    strike_before(fleet, "diagnose")
    assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"})


def test_a_node_that_has_passed_is_tested_again_after_a_further_disruption(disrupting):
    fleet = disrupting(diagnostics=1)
    strike_before(fleet, "diagnose", GpuFault(119))
    assert (fleet.apply().exit_code, fleet.apply().exit_code) == (4, 0)
    assert fleet["gpu01"].dcgm.runs == [1, 1]


def test_diagnostics_never_run_under_a_job(disrupting):
    fleet = disrupting(diagnostics=1)
    machine = fleet["gpu01"]
    fleet.history.before("gpu01", "finish_pass", lambda: machine.jobs.append("train.py"))
    assert fleet.apply(ignore_busy=True).held == {"gpu01": "rollout.kept_out"}
    assert (machine.dcgm.runs, out(fleet)) == ([], {"gpu01"})
    machine.jobs.clear()
    assert (fleet.apply("safe").exit_code, machine.dcgm.runs, out(fleet)) == (0, [1], set())


def test_diagnostics_wait_for_a_brief_user_of_the_gpus_and_outlast_a_lost_connection(disrupting):
    fleet = disrupting(diagnostics=2)
    machine = fleet["gpu01"]
    steps = iter(
        [
            {"jobs": ["validator"]},
            {"jobs": []},
            {"is_reachable": False},
            {"is_reachable": True},
        ]
    )

    def next_step():
        if step := next(steps, None):
            vars(machine).update(step)
            fleet.history.before("gpu01", "diagnose", next_step)

    fleet.history.before("gpu01", "diagnose", next_step)
    assert (fleet.apply().states, machine.dcgm.runs) == (["changed"], [2])


def test_a_run_that_loses_its_lock_during_the_diagnostics_hands_nothing_back(disrupting):
    fleet = disrupting(diagnostics=2)
    fleet.history.before("gpu01", "diagnose", lambda: steal_lock(fleet["gpu01"]))
    assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"})


def test_after_a_kill_at_any_point_no_node_is_handed_back_untested(disrupting):
    def make_fleet():
        fleet = disrupting(diagnostics=1)
        fleet["gpu01"].dcgm.results = {0: MISMATCH}
        return fleet

    for fleet, point in runs_killed_at_each_point(make_fleet):
        assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"}), point


def test_a_node_that_a_killed_run_has_handed_back_is_not_tested_under_its_new_jobs(disrupting):
    fleet = disrupting(diagnostics=1)
    kill_in(fleet, "batch put_back")
    fleet["gpu01"].jobs.append("train.py")
    assert (fleet.apply(break_lock=True).exit_code, fleet["gpu01"].dcgm.runs) == (0, [1])


@pytest.mark.parametrize("has_scheduler", [True, False])
def test_a_node_without_dcgmi_is_told_and_is_not_disrupted(disrupting, has_scheduler):
    fleet = disrupting(2, diagnostics=1)
    if not has_scheduler:
        fleet.schedulers.clear()
    fleet["gpu01"].dcgm.is_installed = False
    assert "health.diagnostics_missing" in ids(fleet.check()["gpu01"])
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting", "changed"], {"gpu01": "rollout.unfit"})
    assert fleet.history.of("gpu01", "batch take_out", "set_persistence") == []


def test_a_node_with_a_gpu_beyond_repair_is_not_taken_out_for_a_test(disrupting):
    fleet = disrupting(2, diagnostics=1)
    fleet["gpu01"].health.strike(**vars(BEYOND_REPAIR))
    assert (fleet.apply().held, out(fleet)) == ({"gpu01": "rollout.unfit"}, set())


@pytest.mark.parametrize("has_scheduler", [True, False])
def test_a_first_install_needs_no_dcgmi_unless_a_scheduler_awaits_the_node(healthy, has_scheduler):
    fleet = healthy(defaults={"health": {"diagnostics": 1}})
    if has_scheduler:
        with_scheduler(fleet)
    machine = fleet["gpu01"]
    machine.loaded, machine.dcgm.is_installed = None, False
    status = fleet.apply()["gpu01"]
    assert (machine.gpus_work, "health.diagnostics_missing" in ids(status)) == (True, True)
    assert status.state == ("failed" if has_scheduler else "drifted")
    assert machine.journal["disrupted"] == has_scheduler
    machine.dcgm.is_installed = True
    assert (fleet.apply().exit_code, machine.dcgm.runs) == (0, [1] if has_scheduler else [])


def test_a_node_that_dcgm_cannot_test_returns_with_a_warning(disrupting):
    fleet = disrupting(diagnostics=1)
    edit_probe(fleet["gpu01"], lambda reply: in_mig_mode(reply, "  MIG 3g.40gb Device 0:\n"))
    status = fleet.apply()["gpu01"]
    assert (status.state, fleet["gpu01"].dcgm.runs) == ("changed", [])
    assert "health.diagnostics_skipped" in ids(status)
