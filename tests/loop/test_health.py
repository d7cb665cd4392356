"""A GPU's fault climbs the ladder of repairs: a reset, a reboot, and then a person."""

import itertools

import pytest

from provisioner.remote import lease
from tests.loop.fakes.gpu_health import ADDRESSES, GpuFault
from tests.loop.fakes.history import Killed
from tests.loop.test_turn import with_scheduler

REPAIRS = ("reset_gpus", "reboot")
DAY = 24 * 3600
ALWAYS = {"from": "00:00", "to": "23:59"}


def ids(status):
    return [finding.id for finding in status.findings]


def runs_killed_at_each_point(make_fleet):
    """Yields a fleet whose `apply` was killed, and whose lock has expired, with the last event."""
    for count in itertools.count():
        fleet = make_fleet()
        fleet.history.kill_after(count)
        try:
            fleet.apply()
        except Killed:
            fleet.history.kill_after(None)
            fleet.clock.sleep(3600)
            yield fleet, fleet.history.events[-1:]
        else:
            assert count > 10
            return


@pytest.mark.parametrize("signal", [119, "ecc"])
@pytest.mark.parametrize(
    ("cured_by", "repairs"), [("reset", ["reset_gpus"]), ("reboot", ["reset_gpus", "reboot"])]
)
def test_one_apply_climbs_until_the_fault_is_gone(healthy, signal, cured_by, repairs):
    fleet = healthy()
    batch = with_scheduler(fleet)
    fleet["gpu01"].health.strike(signal, gpu=1, cured_by=cured_by)
    assert (fleet.apply().states, fleet.apply().states) == (["changed"], ["ok"])
    assert fleet.history.of("gpu01", *REPAIRS) == repairs
    assert fleet["gpu01"].health.resets == [(ADDRESSES[1],)]
    assert (fleet.history.nodes("batch take_out"), batch.closed_by_us) == (["gpu01"], set())


def test_no_reset_is_tried_under_a_job_even_if_jobs_are_ignored(healthy):
    fleet = healthy()
    fleet["gpu01"].health.strike()
    fleet["gpu01"].jobs = ["train"]
    assert fleet.apply(ignore_busy=True).held == {"gpu01": "rollout.busy"}
    assert fleet.history.of("gpu01", *REPAIRS) == []


def test_acknowledge_wipes_nothing_that_it_has_not_read_or_that_a_run_is_working_on(healthy):
    fleet = healthy()
    machine = fleet["gpu01"]
    machine.health.strike()
    holder = {"token": "other", "owner": "ana"}
    fleet.history.before("gpu01", "acknowledge", lambda: machine.run(lease.take, holder=holder))
    assert "another run holds the node" in fleet.acknowledge("gpu01").failure.cause
    fleet.clock.sleep(3600)
    fleet.settings["defaults"] = {"health": {"enabled": False}}
    assert "health.enabled is false" in fleet.acknowledge("gpu01").failure.cause
    assert "health" not in machine.journal


def test_a_refused_reset_is_followed_by_the_reboot(healthy):
    fleet = healthy()
    fleet["gpu01"].health.strike()
    fleet["gpu01"].health.refuses_reset = True
    assert fleet.apply().states == ["changed"]
    assert fleet.history.of("gpu01", *REPAIRS) == list(REPAIRS)


def test_a_gpu_that_its_reset_has_lost_still_gets_the_reboot(healthy):
    fleet = healthy()
    machine = fleet["gpu01"]
    machine.health.strike(cured_by="reboot")
    machine.after_boot = {"silent_gpus": 0}
    fleet.history.before("gpu01", "finish_pass", lambda: setattr(machine, "silent_gpus", 1))
    assert (fleet.apply().states, machine.reboots) == (["changed"], 1)


@pytest.mark.parametrize("signal", [119, "ecc"])
def test_a_gpu_that_no_repair_mends_keeps_its_node_out_until_a_person_has(healthy, signal):
    fleet = healthy()
    batch, machine = with_scheduler(fleet), fleet["gpu01"]
    machine.health.strike(signal, cured_by=None)
    for result in (fleet.apply(), fleet.apply(retry=True)):
        cause = result["gpu01"].failure.cause
        assert (result.exit_code, batch.closed_by_us) == (1, {"gpu01"})
        assert f"GPU {ADDRESSES[0]} needs service" in cause
        assert "`provisioner acknowledge --limit gpu01" in cause
    assert fleet.history.of("gpu01", *REPAIRS) == list(REPAIRS)

    machine.health.replace_gpus()
    assert (fleet.apply().exit_code, batch.closed_by_us) == (1, {"gpu01"})
    assert fleet.acknowledge("gpu01").remaining == []
    assert (fleet.apply().exit_code, batch.closed_by_us, machine.reboots) == (0, set(), 1)


def test_each_rung_needs_its_permission_and_the_node_stays_out_between_them(healthy):
    fleet = healthy()
    batch = with_scheduler(fleet)
    fleet["gpu01"].health.strike(cured_by="reboot")
    assert fleet.apply("safe").held == {"gpu01": "rollout.permission"}
    assert (fleet.history.of("gpu01", *REPAIRS), batch.closed_by_us) == ([], set())
    for result in (fleet.apply("restart"), fleet.apply("restart")):
        summary = result["gpu01"].wait_reason.summary
        assert (result.exit_code, batch.closed_by_us) == (4, {"gpu01"})
        assert "--allow reboot" in summary and "stays out of service" in summary
    assert (fleet.apply("reboot").exit_code, batch.closed_by_us) == (0, set())
    assert fleet.history.of("gpu01", *REPAIRS) == list(REPAIRS)


def test_repairs_keep_to_the_budget_and_follow_the_drain(healthy):
    fleet = healthy(4, rollout={"max_unavailable": 2})
    api = fleet.join_kubernetes()
    for machine in fleet:
        machine.health.strike(cured_by="reboot")
        api.start_pod(machine.name, f"trainer-{machine.name}")
    assert (fleet.apply().exit_code, fleet.most_in_turn() <= 2) == (0, True)
    for machine in fleet:
        steps = fleet.history.of(machine.name, "cordon", "evict", *REPAIRS, "uncordon")
        assert steps == ["cordon", "evict", *REPAIRS, "uncordon"]


@pytest.mark.parametrize("starts_at", ["lock", "reset_gpus"])
def test_no_gpu_is_reset_under_a_job_and_the_node_goes_back_as_it_was(healthy, starts_at):
    fleet = healthy()
    if starts_at == "reset_gpus":
        with_scheduler(fleet)  # whose drain has ended by then
    machine = fleet["gpu01"]
    machine.health.strike()
    fleet.history.before("gpu01", starts_at, lambda: machine.jobs.append("train.py"))
    assert (fleet.apply().held, machine.health.resets) == ({"gpu01": "rollout.busy"}, [])
    assert not machine.journal.get("disrupted")


@pytest.mark.parametrize("cured_by", ["reboot", None])
def test_after_a_kill_at_any_point_the_ladder_goes_on_and_repeats_no_rung(healthy, cured_by):
    def make_fleet():
        fleet = healthy()
        with_scheduler(fleet)
        fleet["gpu01"].health.strike(cured_by=cured_by)
        return fleet

    for fleet, point in runs_killed_at_each_point(make_fleet):
        machine = fleet["gpu01"]
        assert fleet.apply().exit_code == (0 if cured_by else 1), point
        assert (len(machine.health.resets), machine.reboots) == (1, 1), point
        assert fleet.schedulers[0].closed_by_us == (set() if cured_by else {"gpu01"}), point


def test_a_fault_that_keeps_returning_climbs_over_several_unattended_runs(healthy):
    fleet = healthy(drift={"repair": "reboot"}, rollout={"window": ALWAYS})
    machine = fleet["gpu01"]
    for repairs in (["reset_gpus"], ["reset_gpus", "reboot"]):
        machine.health.strike()
        assert (fleet.remediate().states, fleet.remediate().states) == (["changed"], ["ok"])
        assert fleet.history.of("gpu01", *REPAIRS) == repairs
        fleet.clock.sleep(3600)
    machine.health.strike()
    result = fleet.remediate()
    assert (result.exit_code, "health.service" in ids(result["gpu01"])) == (3, True)
    assert len(fleet.history.of("gpu01", *REPAIRS)) == 2


def test_remediate_climbs_no_higher_than_drift_repair(healthy):
    fleet = healthy(drift={"repair": "restart"}, rollout={"window": ALWAYS})
    batch = with_scheduler(fleet)
    fleet["gpu01"].health.strike(cured_by="reboot")
    assert "drift.repair: reboot" in fleet.remediate()["gpu01"].wait_reason.summary
    assert (fleet.remediate().exit_code, batch.closed_by_us) == (4, {"gpu01"})
    assert fleet.history.of("gpu01", *REPAIRS) == ["reset_gpus"]
    assert (fleet.apply().exit_code, batch.closed_by_us) == (0, set())


def test_after_a_week_a_fault_starts_at_the_foot_of_the_ladder_again(healthy):
    fleet = healthy()
    for _ in range(2):
        fleet["gpu01"].health.strike()
        assert fleet.apply("restart").states == ["changed"]
        fleet.clock.sleep(8 * DAY)


def test_a_reboot_that_failed_one_gpu_is_not_withheld_from_another(healthy):
    fleet = healthy()
    health = fleet["gpu01"].health
    health.strike("needs_reboot", gpu=0, cured_by="reboot")
    health.with_next_boot = [GpuFault("needs_reboot", gpu=1, cured_by="reboot")]
    assert (fleet.apply().states, fleet["gpu01"].reboots) == (["changed"], 2)
