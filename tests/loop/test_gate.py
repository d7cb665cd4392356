"""What keeps a disrupted node out of service: a new fault, or diagnostics it has not passed."""

from types import SimpleNamespace

import pytest

from provisioner.cluster.steps import Phase
from tests.loop.fakes.dcgm import MISMATCH, NARROW_LINK
from tests.loop.fakes.gpu_health import ADDRESSES, GpuFault
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import OLD
from tests.loop.test_health import ids, runs_killed_at_each_point
from tests.loop.test_locks import steal_lock
from tests.loop.test_turn import with_scheduler

BEYOND_REPAIR = GpuFault("remap_failure", gpu=2, cured_by=None)


@pytest.fixture
def disrupting(healthy):
    """Makes a fleet under a scheduler, whose first node needs a restart."""

    def make(count=1, diagnostics=0, **health):
        fleet = healthy(count, defaults={"health": {"diagnostics": diagnostics, **health}})
        with_scheduler(fleet)
        for machine in fleet:
            machine.has_persistence = False
        return fleet

    return make


def out(fleet):
    return fleet.schedulers[0].closed_by_us


def kill_in(fleet, event):
    """Run `apply`, and kill it once this has happened."""
    fleet.history.before("gpu01", event, lambda: fleet.history.kill_after(0))
    with pytest.raises(Killed):
        fleet.apply()
    fleet.history.kill_after(None)


def strike_before(fleet, event, fault=BEYOND_REPAIR):
    health = fleet["gpu01"].health
    fleet.history.before("gpu01", event, lambda: health.strike(**vars(fault)))


@pytest.mark.parametrize("event", ["batch take_out", "finish_pass", "batch await_ready"])
def test_a_node_with_a_new_fault_stays_out_and_halts_the_rollout(disrupting, event):
    fleet = disrupting(2)
    strike_before(fleet, event)
    for result in (fleet.apply(), fleet.apply()):
        assert (result.states, out(fleet)) == (["failed", "waiting"], {"gpu01"})
        assert ADDRESSES[2] in result["gpu01"].failure.cause


def test_a_new_fault_holds_the_slot_without_a_scheduler_too(upgrading):
    fleet = upgrading(2)
    fleet["gpu01"].health.with_next_boot = [BEYOND_REPAIR]
    assert (fleet.apply().states, fleet["gpu02"].installed) == (["failed", "waiting"], OLD)


def test_a_fault_that_the_after_hook_brings_out_keeps_the_cordon(healthy):
    fleet = healthy(rollout={"hooks": {"after": ["true"]}})
    api, machine = fleet.join_kubernetes(), fleet["gpu01"]
    machine.has_persistence = False
    # A hook's end is logged.
    fleet.log = SimpleNamespace(append=lambda line: machine.health.strike(**vars(BEYOND_REPAIR)))
    assert (fleet.apply().states, api.cordoned) == (["failed"], {"gpu01"})


def test_a_fault_that_the_node_came_with_holds_nothing_even_after_a_kill(disrupting):
    def make_fleet():
        fleet = disrupting()
        fleet["gpu01"].health.strike(**vars(BEYOND_REPAIR))
        return fleet

    for fleet, point in runs_killed_at_each_point(make_fleet):
        assert (fleet.apply().states, out(fleet)) == (["drifted"], set()), point
        assert not fleet["gpu01"].journal["disrupted"], point


def test_after_a_kill_a_new_fault_is_not_taken_for_one_that_the_node_came_with(disrupting):
    def make_fleet():
        fleet = disrupting()
        strike_before(fleet, "set_persistence")
        return fleet

    for fleet, point in runs_killed_at_each_point(make_fleet):
        assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"}), point


def test_a_further_disruption_by_a_later_run_does_not_make_a_new_fault_an_old_one(disrupting):
    fleet = disrupting()
    strike_before(fleet, "finish_pass")
    strike_before(fleet, "finish_pass", GpuFault("needs_reboot", cured_by="reboot"))
    assert (fleet.apply("restart").states, fleet.apply().states) == (["waiting"], ["failed"])
    assert (fleet["gpu01"].reboots, out(fleet)) == (1, {"gpu01"})


def test_the_same_fault_on_another_gpu_is_new(disrupting):
    fleet = disrupting()
    fleet["gpu01"].health.strike("remap_failure", gpu=0, cured_by=None)
    strike_before(fleet, "finish_pass")
    assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"})


def test_one_gpus_repair_is_not_held_up_by_another_that_was_beyond_it(healthy):
    fleet = healthy()
    with_scheduler(fleet)
    fleet["gpu01"].health.strike(**vars(BEYOND_REPAIR))
    fleet["gpu01"].health.strike(gpu=0)
    assert (fleet.apply().states, out(fleet)) == (["drifted"], set())
    assert fleet["gpu01"].health.resets == [ADDRESSES[:1]]


@pytest.mark.parametrize("fault", [GpuFault(119), GpuFault("needs_reboot", cured_by="reboot")])
def test_a_new_fault_that_the_ladder_mends_in_the_same_turn_is_no_failure(upgrading, fault):
    fleet = upgrading(2)
    fleet["gpu01"].health.with_next_boot = [fault]
    assert fleet.apply().states == ["changed", "changed"]


def test_a_new_fault_whose_repair_is_not_permitted_keeps_the_node_waiting(disrupting):
    fleet = disrupting(2)
    strike_before(fleet, "finish_pass", GpuFault("needs_reboot", cured_by="reboot"))
    result = fleet.apply("restart")
    assert result.held == {"gpu01": "rollout.permission", "gpu02": "rollout.halted"}
    assert (result.exit_code, out(fleet)) == (4, {"gpu01"})
    assert (fleet.apply().exit_code, out(fleet)) == (0, set())


def test_a_fault_that_shows_after_the_changes_is_repaired_by_the_next_apply(disrupting):
    fleet = disrupting()
    strike_before(fleet, "batch await_ready", GpuFault(119))
    assert (fleet.apply().held, out(fleet)) == ({"gpu01": "rollout.kept_out"}, {"gpu01"})
    assert (fleet.apply().exit_code, out(fleet)) == (0, set())


def edit_probe(machine, edit):
    """From now on, while the returned list is not empty."""
    probe, is_edited = machine.probe, [True]

    def edited():
        reply = probe()
        if is_edited:
            edit(reply)
        return reply

    machine.probe = edited
    return is_edited


def damage_toolkit_config(reply):
    reply["driver"]["toolkit_config"] = "[nvidia-container-cli"


def test_a_new_down_finding_of_any_component_keeps_the_node_out(disrupting):
    fleet = disrupting()
    fleet.history.before(
        "gpu01", "finish_pass", lambda: edit_probe(fleet["gpu01"], damage_toolkit_config)
    )
    status = fleet.apply()["gpu01"]
    assert (status.state, out(fleet)) == ("failed", {"gpu01"})
    assert "toolkit.config_invalid" in ids(status) and "acknowledge" not in status.failure.cause


def test_what_mends_itself_while_the_scheduler_is_awaited_holds_nothing(disrupting):
    fleet = disrupting()

    def damage_until_awaited():
        is_edited = edit_probe(fleet["gpu01"], damage_toolkit_config)
        fleet.history.before("gpu01", "batch await_ready", is_edited.clear)

    fleet.history.before("gpu01", "finish_pass", damage_until_awaited)
    assert (fleet.apply().states, out(fleet)) == (["changed"], set())


def test_what_was_stopped_to_take_the_node_out_does_not_keep_it_out(disrupting):
    fleet = disrupting()
    fleet.history.before(
        "gpu01", "batch take_out", lambda: edit_probe(fleet["gpu01"], damage_toolkit_config)
    )
    assert (fleet.apply().states, out(fleet)) == (["drifted"], set())


@pytest.mark.parametrize("has_scheduler", [True, False])
def test_what_a_first_driver_brings_to_light_holds_only_an_awaited_node(healthy, has_scheduler):
    fleet = healthy()
    if has_scheduler:
        with_scheduler(fleet)
    machine = fleet["gpu01"]
    machine.loaded = None
    fleet.history.before("gpu01", "reboot", lambda: edit_probe(machine, damage_toolkit_config))
    assert fleet.apply().states == ["failed" if has_scheduler else "drifted"]
    assert machine.journal["disrupted"] == has_scheduler


def test_a_node_whose_health_can_no_longer_be_read_stays_out(disrupting):
    fleet = disrupting()

    def lose_log(reply):
        reply["health"]["log"]["error"] = "Operation not permitted"

    fleet.history.before("gpu01", "batch await_ready", lambda: edit_probe(fleet["gpu01"], lose_log))
    assert (fleet.apply().states, out(fleet)) == (["failed"], {"gpu01"})


def in_mig_mode(reply, instances=""):
    smi = reply["smi"]
    smi["query"]["out"] = smi["query"]["out"].replace("Disabled, Default", "Enabled, Default")
    smi["instances"] = "".join(f"GPU {index}: A100\n{instances}" for index in range(4))


@pytest.mark.parametrize("is_killed", [False, True])
def test_mig_instances_that_mig_manager_has_yet_to_make_hold_nothing(disrupting, is_killed):
    fleet = disrupting()
    fleet.settings["defaults"]["kubernetes"] = {"mig_layout": "all-1g.10gb"}
    api = fleet.join_kubernetes()
    fleet.history.before("gpu01", "finish_pass", lambda: edit_probe(fleet["gpu01"], in_mig_mode))
    if is_killed:
        kill_in(fleet, "finish_pass")
    assert "mig.no_instances" in ids(fleet.apply(break_lock=True)["gpu01"])
    assert (out(fleet), api.cordoned) == (set(), set())


def test_a_fault_in_a_turn_of_cluster_apply_keeps_the_cordon_until_apply_has_mended_it(cluster):
    fleet = cluster.fleet
    cluster.needs_layouts()
    strike_before(fleet, "change", GpuFault(119))
    for result in (cluster.apply(), cluster.apply()):
        assert "`provisioner apply --limit gpu01" in result["gpu01"].failure.cause
        assert (cluster.api.cordoned, cluster.ran) == ({"gpu01"}, ["gpu01"])
    fleet.apply()
    assert (fleet["gpu01"].health.faults, cluster.api.cordoned) == ([], {"gpu01"})
    assert (cluster.apply().exit_code, cluster.api.cordoned) == (0, set())


def test_a_gpu_that_stops_answering_in_a_turn_of_cluster_apply_keeps_the_cordon(cluster):
    machine = cluster.fleet["gpu01"]
    cluster.needs("a layout", Phase.MIG, "gpu01", "restart")
    cluster.history.before("gpu01", "change", lambda: setattr(machine, "silent_gpus", 1))
    assert "3 of 4 GPUs answer" in cluster.apply()["gpu01"].failure.cause
    assert cluster.api.cordoned == {"gpu01"}


def test_cluster_apply_remembers_what_a_node_came_with_through_a_kill(cluster):
    fleet = cluster.fleet
    fleet["gpu01"].health.strike(**vars(BEYOND_REPAIR))
    cluster.needs(
        "a layout", Phase.MIG, "gpu01", "restart", action=lambda: fleet.history.kill_after(0)
    )
    with pytest.raises(Killed):
        cluster.apply()
    fleet.history.kill_after(None)
    assert cluster.api.cordoned == {"gpu01"}
    assert (cluster.apply(break_lock=True).exit_code, cluster.api.cordoned) == (0, set())


def test_cluster_apply_goes_by_the_cluster_where_a_node_stops_answering_over_ssh(cluster):
    machine = cluster.fleet["gpu01"]
    cluster.needs("a layout", Phase.MIG, "gpu01", "restart")
    strike_before(cluster.fleet, "change")
    cluster.history.before("gpu01", "change", lambda: setattr(machine, "is_reachable", False))
    assert (cluster.apply().exit_code, cluster.api.cordoned) == (0, set())


# Diagnostics.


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
