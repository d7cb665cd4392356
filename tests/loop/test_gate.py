"""What keeps a disrupted node out of service: a new fault, or one that is not mended."""

from types import SimpleNamespace

import pytest

from provisioner.cluster.steps import Phase
from tests.loop.fakes.gpu_health import ADDRESSES, GpuFault
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import OLD
from tests.loop.test_health import ids, runs_killed_at_each_point
from tests.loop.test_turn import with_scheduler

BEYOND_REPAIR = GpuFault("remap_failure", gpu=2, cured_by=None)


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
