"""Turns under Slurm, against a fake of what scontrol and squeue say and do."""

import pytest

from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD

THREE_WEEKS = 21 * 86400
UPDATES = ("slurm drain", "slurm undrain", "slurm resume")


def reason_to_wait(result, name="gpu01"):
    return result[name].wait_reason.summary


def later(fleet, seconds, action):
    """Calls `action` once, when that much time has passed."""
    due, sleep = fleet.clock.monotonic() + seconds, fleet.clock.sleep
    pending = [action]

    def sleep_and_act(pause):
        sleep(pause)
        if pending and fleet.clock.monotonic() >= due:
            pending.pop()()

    fleet.clock.sleep = sleep_and_act


@pytest.mark.parametrize("release", ["22.05", "24.11"])
def test_an_upgrade_waits_for_jobs_and_epilogs_and_resumes_every_node(upgrading, release):
    fleet = upgrading(2)
    slurm = fleet.join_slurm(release=release)
    slurm.submit("gpu01", "gpu02", seconds=100, epilog=200)
    assert fleet.apply().states == ["changed", "changed"]
    assert slurm.lost_jobs == []
    assert [slurm.state(name) for name in slurm.nodes] == ["IDLE", "IDLE"]


def test_a_long_job_gives_its_node_back_and_the_report_says_when_it_ends(upgrading):
    fleet = upgrading(2, rollout={"drain": {"timeout": "2m"}})
    slurm = fleet.join_slurm()
    slurm.submit("gpu01", seconds=THREE_WEEKS, limit=THREE_WEEKS)
    result = fleet.apply()
    assert "job 101 is due to end by 2027-01-16 12:00 UTC" in reason_to_wait(result)
    assert [machine.loaded for machine in fleet] == [OLD, NEW]
    assert slurm.state("gpu01") == "ALLOCATED"

    fleet.clock.sleep(THREE_WEEKS)
    assert fleet.apply().states == ["changed", "ok"]
    assert slurm.lost_jobs == []


def test_a_suspended_job_is_waited_for_although_its_node_shows_as_idle(upgrading):
    fleet = upgrading(rollout={"drain": {"timeout": "5s"}})
    slurm = fleet.join_slurm()
    slurm.submit("gpu01", seconds=1, limit=1).state = "SUSPENDED"
    assert slurm.state("gpu01") == "IDLE"
    assert "job 101 is suspended" in reason_to_wait(fleet.apply())
    assert slurm.lost_jobs == []


def test_a_job_that_is_stuck_in_its_epilog_is_not_said_to_be_due_in_the_past(upgrading):
    fleet = upgrading(rollout={"drain": {"timeout": "2m"}})
    fleet.join_slurm().submit("gpu01", seconds=1, limit=60, epilog=THREE_WEEKS)
    assert "the epilog or a process of its job 101 has not ended" in reason_to_wait(fleet.apply())


def test_a_run_that_is_told_to_stop_gives_the_node_back(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm()
    slurm.submit("gpu01", seconds=THREE_WEEKS, limit=THREE_WEEKS)
    later(fleet, 5, fleet.winding_down.set)
    assert "told to stop, and its job 101 is due" in reason_to_wait(fleet.apply())
    assert slurm.state("gpu01") == "ALLOCATED"


@pytest.mark.parametrize(
    ("event", "state", "reason"),
    [
        (None, "DRAIN", 'NHC: "check_fs" failed\n   State=IDLE'),
        (None, "FAIL", "bad DIMM"),
        ("reboot", "DRAIN", "bad DIMM"),
        ("reboot", "DOWN", "bad DIMM"),
        ("reboot", "DRAIN", "provisioner: maintenance (bob@ws) : and a bad DIMM (slot 3)"),
    ],
)
def test_anothers_drain_is_left_as_it_was_and_the_node_is_upgraded(upgrading, event, state, reason):
    fleet = upgrading()
    slurm = fleet.join_slurm()
    if event:
        fleet.history.before("gpu01", event, lambda: slurm.update("gpu01", state, reason))
    else:
        slurm.update("gpu01", state, reason)
    assert fleet.apply().states == ["changed"]
    assert not slurm.takes_jobs("gpu01")
    assert (slurm.nodes["gpu01"].reason, slurm.nodes["gpu01"].reason_by) == (reason, "alice")


def test_slurms_own_drain_under_a_leftover_reason_of_ours_is_not_lifted(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm()
    slurm.update("gpu01", "DRAIN", "provisioner: maintenance (bob@ws)")
    slurm.update("gpu01", "RESUME")
    fleet.clock.sleep(60)
    slurm.drain_by_itself("gpu01", "Epilog error")
    assert slurm.nodes["gpu01"].reason == "provisioner: maintenance (bob@ws)"
    assert fleet.apply().states == ["changed"]
    assert slurm.state("gpu01") == "IDLE+DRAIN"


def test_a_node_that_someone_resumes_during_the_drain_is_not_changed(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm()
    slurm.submit("gpu01", seconds=20)
    later(fleet, 10, lambda: slurm.update("gpu01", "RESUME"))
    assert "someone resumed it" in reason_to_wait(fleet.apply())
    assert (fleet["gpu01"].installed, fleet.history.of("gpu01", *UPDATES)) == (OLD, ["slurm drain"])


def test_a_job_that_starts_after_a_resume_in_mid_turn_is_spared_if_it_has_a_gpu(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm()

    def resume_and_start_a_job():
        slurm.update("gpu01", "RESUME")
        fleet["gpu01"].jobs.append("python")

    fleet.history.before("gpu01", "reboot", resume_and_start_a_job)
    assert fleet.apply().exit_code != 0
    assert fleet["gpu01"].reboots == 0


def test_when_another_lifts_their_own_drain_ours_takes_its_place(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm()
    slurm.submit("gpu01", seconds=20)
    slurm.update("gpu01", "DRAIN", "NHC: too warm")
    later(fleet, 10, lambda: slurm.update("gpu01", "RESUME"))
    assert fleet.apply().states == ["changed"]
    assert fleet.history.of("gpu01", "reboot", *UPDATES) == [UPDATES[0], "reboot", UPDATES[1]]
    assert slurm.takes_jobs("gpu01")


def test_a_reboot_that_outlasts_slurmd_timeout_still_ends_in_a_resume(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm()
    slurm.nodes["gpu01"].slurmd_delay = 400
    assert fleet.apply().states == ["changed"]
    assert fleet.history.of("gpu01", *UPDATES) == ["slurm drain", "slurm resume"]
    assert slurm.takes_jobs("gpu01")


@pytest.mark.parametrize(
    ("release", "slurmd", "cause"),
    [
        ("24.11", {"is_slurmd_running": False}, "has not registered since the node booted"),
        ("24.11", {"gpus": 3}, "registered with 3 GPUs, and had 4"),
        ("24.11", {"gpus_found": 3}, "lower than configured (3 < 4)"),
        ("22.05", {"gpus_found": 3}, "Slurm rejects what slurmd reports"),
    ],
)
def test_a_node_stays_drained_until_slurmd_has_its_gpus(upgrading, release, slurmd, cause):
    fleet = upgrading(defaults={"slurm": {"timeout": "20s"}})
    slurm = fleet.join_slurm(release=release)
    fleet.history.before("gpu01", "reboot", lambda: vars(slurm.nodes["gpu01"]).update(slurmd))
    assert cause in fleet.apply()["gpu01"].failure.cause
    assert "DRAIN" in slurm.state("gpu01")


def test_a_resume_that_slurm_refuses_leaves_the_drain_ours(upgrading):
    fleet = upgrading(defaults={"slurm": {"timeout": "20s"}})
    slurm = fleet.join_slurm(release="22.05")

    def register_with(gpus):
        slurm.nodes["gpu01"].gpus_found = gpus
        slurm.restart_slurmd("gpu01")

    fleet.history.before("gpu01", "slurm resume", lambda: register_with(3))
    assert fleet.apply().states == ["failed"]

    register_with(4)
    assert fleet.apply().exit_code == 0
    assert slurm.takes_jobs("gpu01")


def test_a_turn_that_is_finished_under_slurms_own_drain_says_that_the_node_is_closed(upgrading):
    fleet = upgrading(defaults={"slurm": {"timeout": "20s"}})
    slurm = fleet.join_slurm()
    node = slurm.nodes["gpu01"]
    fleet.history.before("gpu01", "reboot", lambda: setattr(node, "gpus_found", 3))
    assert fleet.apply().states == ["failed"]

    node.gpus_found = None
    slurm.restart_slurmd("gpu01")
    [finding] = fleet.apply()["gpu01"].findings
    assert finding.id == "rollout.left_closed"
    assert "IDLE+DRAIN (gres/gpu count reported lower" in finding.summary


def test_a_registration_from_an_earlier_boot_of_the_turn_does_not_count(upgrading):
    fleet = upgrading(defaults={"slurm": {"timeout": "20s"}})
    slurm = fleet.join_slurm()

    def boot_twice():
        fleet["gpu01"].boot()
        slurm.restart_slurmd("gpu01")
        slurm.nodes["gpu01"].is_slurmd_running = False

    fleet.history.before("gpu01", "reboot", boot_twice)
    assert "since the node booted" in fleet.apply()["gpu01"].failure.cause


@pytest.mark.parametrize(("reason", "state"), [("Not responding", "IDLE"), ("fan", "IDLE+DRAIN")])
def test_a_node_that_was_only_down_gets_no_job_in_its_turn(upgrading, reason, state):
    fleet = upgrading()
    slurm = fleet.join_slurm(return_to_service=2)
    slurm.update("gpu01", "DOWN", reason)
    seen = []

    def look():
        slurm.restart_slurmd("gpu01")
        seen.append((slurm.state("gpu01"), slurm.nodes["gpu01"].reason))

    fleet.history.before("gpu01", "reboot", look)
    assert fleet.apply().states == ["changed"]
    assert (seen, slurm.state("gpu01")) == ([("IDLE+DRAIN", reason)], state)


def test_a_down_that_ends_during_the_drain_is_not_mistaken_for_that_of_our_reboot(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm(release="22.05", return_to_service=1)
    slurm.update("gpu01", "DOWN", "Not responding")

    def register_after_the_drain():
        fleet.history.before("gpu01", "slurm_command", lambda: slurm.restart_slurmd("gpu01"))

    fleet.history.before("gpu01", "slurm drain", register_after_the_drain)
    assert fleet.apply().states == ["changed"]
    assert slurm.takes_jobs("gpu01")


def test_a_node_whose_down_ends_while_it_waits_for_its_unit_is_resumed(upgrading):
    rollout = {"together": "pod", "max_unavailable": 2}
    fleet = upgrading(2, defaults={"labels": {"pod": "a"}}, rollout=rollout)
    slurm = fleet.join_slurm(release="22.05", return_to_service=1)
    slurm.update("gpu01", "DOWN", "Not responding")

    def register_once_it_is_drained():
        fleet.history.before("gpu01", "probe", lambda: slurm.restart_slurmd("gpu01"))

    fleet.history.before("gpu01", "slurm drain", register_once_it_is_drained)
    assert fleet.apply().states == ["changed", "changed"]
    assert slurm.takes_jobs("gpu01")


def test_a_node_that_breaks_while_its_resume_waits_for_slurmctld_stays_drained(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm()

    def fall_silent():
        slurm.is_up = False
        later(fleet, 30, lambda: setattr(fleet["gpu01"], "loaded", None))
        later(fleet, 500, lambda: setattr(slurm, "is_up", True))

    fleet.history.before("gpu01", "slurm undrain", fall_silent)
    assert fleet.apply().states == ["drifted"]
    assert "DRAIN" in slurm.state("gpu01")


def test_a_drained_node_counts_against_the_budget(upgrading):
    fleet = upgrading(2)
    fleet.join_slurm().update("gpu02", "DRAIN", "bad DIMM")
    assert fleet.apply(limit=["gpu01"]).held == {"gpu01": "rollout.halted"}


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"flags": {"REBOOT_REQUESTED"}}, "`scontrol reboot` is pending"),
        ({"flags": {"POWERING_UP"}}, "power saving"),
        ({"flags": {"DRAIN"}, "resume_after": 1800000000}, "will resume it by itself"),
    ],
)
def test_no_turn_begins_while_slurm_has_plans_for_the_node(upgrading, record, cause):
    fleet = upgrading()
    vars(fleet.join_slurm().nodes["gpu01"]).update(record)
    assert cause in reason_to_wait(fleet.apply())
    assert fleet.history.of("gpu01", "transact", *UPDATES) == []


def test_a_drain_outlasts_a_controller_that_is_down(upgrading):
    fleet = upgrading()
    slurm = fleet.join_slurm()
    slurm.submit("gpu01", seconds=30)
    later(fleet, 5, lambda: setattr(slurm, "is_up", False))
    later(fleet, 100, lambda: setattr(slurm, "is_up", True))
    assert fleet.apply().states == ["changed"]
    assert slurm.takes_jobs("gpu01")


def test_a_user_who_may_not_drain_is_told_so_at_once(upgrading):
    fleet = upgrading()
    fleet.join_slurm().is_permitted = False
    assert "Only root, SlurmUser" in reason_to_wait(fleet.apply())
    assert (fleet["gpu01"].installed, fleet.clock.monotonic()) == (OLD, 0)


def test_killed_at_any_point_one_apply_finishes_and_resumes(healthy):
    def start():
        fleet = healthy()
        fleet["gpu01"].has_persistence = False
        slurm = fleet.join_slurm()
        slurm.submit("gpu01", seconds=1)
        return fleet, slurm

    whole, _ = start()
    whole.apply()
    assert whole.history.of("gpu01", *UPDATES) == ["slurm drain", "slurm undrain"]
    # A kill before something that only reads is the same as one before the next write.
    reads = ("probe", "slurm_command", "roll_call")
    for point in (n for n, (_, event) in enumerate(whole.history.events) if event not in reads):
        fleet, slurm = start()
        fleet.history.kill_after(point)
        with pytest.raises(Killed):
            fleet.apply()
        fleet.history.kill_after(None)
        assert fleet.apply(break_lock=True).exit_code == 0, point
        assert fleet["gpu01"].has_persistence and slurm.takes_jobs("gpu01"), point
