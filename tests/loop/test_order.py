"""Idle nodes go first, and a long job holds back no node but its own."""

from tests.loop.test_turn import with_scheduler

HOUR = 3600


def test_without_a_scheduler_the_probe_tells_which_nodes_are_idle(upgrading):
    fleet = upgrading(3)
    fleet["gpu01"].jobs = ["train.py"]
    fleet.apply(ignore_busy=True)
    assert fleet.history.nodes("reboot") == ["gpu02", "gpu03", "gpu01"]


def test_in_kubernetes_a_node_without_gpu_pods_goes_first(upgrading):
    fleet = upgrading(3)
    api = fleet.join_kubernetes()
    asking = [{"resources": {"limits": {"nvidia.com/gpu": "1"}}}]
    # It starts after the first probe, so only the cluster can tell of it.
    fleet.apply(prompt=lambda: api.start_pod("gpu01", "train", containers=asking))
    assert fleet.history.nodes("reboot") == ["gpu02", "gpu03", "gpu01"]


def test_of_the_busy_nodes_that_whose_jobs_end_soonest_goes_first(upgrading):
    fleet = upgrading(3)
    with_scheduler(fleet).busy_until = {"gpu01": 300, "gpu02": 200}
    fleet.apply()
    assert fleet.history.nodes("batch take_out") == ["gpu03", "gpu02", "gpu01"]


def test_a_canary_with_a_long_job_is_overtaken_and_the_rest_still_follow_a_canary(upgrading):
    fleet = upgrading(3, rollout={"max_unavailable": 2})
    scheduler = with_scheduler(fleet)
    scheduler.busy_until = {"gpu01": 2 * HOUR, "gpu02": 60, "gpu03": 60}
    scheduler.tells_when_jobs_end = False
    assert fleet.apply_in_simulated_time().exit_code == 0
    assert fleet.history.nodes("reboot") == ["gpu02", "gpu03", "gpu01"]


def test_a_node_that_was_overtaken_is_given_back_unchanged_if_the_canary_fails(upgrading):
    fleet = upgrading(2, rollout={"max_unavailable": 2, "max_failures": 1})
    scheduler = with_scheduler(fleet)
    scheduler.busy_until = {"gpu01": HOUR, "gpu02": 60}
    scheduler.tells_when_jobs_end = False
    fleet["gpu02"].after_boot = {"gpus": 3}
    result = fleet.apply_in_simulated_time()
    assert "its canary has failed" in result["gpu01"].wait_reason.summary
    assert (fleet.history.nodes("transact"), scheduler.closed_by_us) == (["gpu02"], {"gpu02"})


def test_a_node_that_was_drained_during_a_soak_waits_for_its_end(upgrading):
    fleet = upgrading(2, rollout={"max_unavailable": 2, "soak": "1h"})
    scheduler = with_scheduler(fleet)
    scheduler.busy_until = {"gpu01": 1200, "gpu02": 60}
    scheduler.tells_when_jobs_end = False
    began = []
    fleet.history.before("gpu01", "transact", lambda: began.append(fleet.clock.monotonic()))
    assert fleet.apply_in_simulated_time().exit_code == 0
    assert fleet.history.nodes("reboot") == ["gpu02", "gpu01"] and began[0] >= 600 + HOUR


def test_long_drains_do_not_keep_a_large_budgets_last_slot_empty(healthy):
    fleet = healthy(10, rollout={"max_unavailable": 8})
    scheduler = with_scheduler(fleet)
    scheduler.tells_when_jobs_end = False
    scheduler.busy_until = {f"gpu{number:02}": HOUR for number in range(2, 9)}
    scheduler.busy_until |= {"gpu09": 100, "gpu10": 100}
    for machine in fleet:
        machine.has_persistence = False
    fleet.apply_in_simulated_time()
    assert fleet.history.nodes("set_persistence")[:3] == ["gpu01", "gpu09", "gpu10"]


def test_a_drain_that_only_waits_is_given_up_when_the_window_closes(upgrading):
    fleet = upgrading(rollout={"window": {"from": "11:00", "to": "12:30"}})
    scheduler = with_scheduler(fleet)
    scheduler.busy_until = {"gpu01": 24 * HOUR}
    reason = fleet.apply()["gpu01"].wait_reason
    assert "has closed" in reason.summary and fleet.clock.monotonic() < HOUR
    assert (fleet.history.nodes("transact"), scheduler.closed_by_us) == ([], set())


def test_a_drain_that_only_waits_is_given_up_when_the_run_is_told_to_stop(upgrading):
    fleet = upgrading()
    scheduler = with_scheduler(fleet)
    scheduler.busy_until = {"gpu01": 24 * HOUR}
    result = fleet.apply_in_simulated_time(meanwhile={100: fleet.winding_down.set})
    assert "told to stop" in result["gpu01"].wait_reason.summary
    assert scheduler.closed_by_us == set() and fleet.clock.monotonic() < 110
