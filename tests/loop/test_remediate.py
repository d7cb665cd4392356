"""What an unattended repair does, and each reason for which it leaves a node to a person."""

import pytest

from provisioner.components.packages.fixes import Transact
from provisioner.drift.veto import Veto
from provisioner.model.finding import Finding, PackageRequest
from provisioner.packaging.questions import Transaction
from provisioner.plan.plan import Plan
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD

ALWAYS = {"window": {"from": "00:00", "to": "00:00"}}


@pytest.fixture
def provisioned(healthy):
    """Makes a fleet that `apply` has converged, and on which every repair is permitted."""

    def make(count=1, **drift):
        fleet = healthy(count, drift={"repair": "reboot", **drift}, rollout=ALWAYS)
        for machine in fleet:
            machine.has_holds = False
        assert fleet.apply().exit_code == 0
        fleet.history.events.clear()
        return fleet

    return make


def veto(fleet):
    """The reason that `remediate` gives for changing nothing."""
    fleet.history.events.clear()
    held = fleet.remediate()["gpu01"].wait_reason
    assert fleet.history.nodes("begin_pass") == []
    return f"{held.id}: {held.summary}"


def test_drift_is_repaired_and_journalled_as_unattended(provisioned):
    fleet = provisioned()
    fleet["gpu01"].has_holds, fleet["gpu01"].loaded = False, None
    assert fleet.remediate().states == ["changed"]
    assert fleet.history.of("gpu01", "set_holds", "reboot") == ["set_holds", "reboot"]
    assert fleet["gpu01"].journal["entries"][-1]["command"] == "remediate"


def test_without_a_window_only_harmless_repairs_are_made(provisioned):
    fleet = provisioned()
    del fleet.settings["rollout"]
    fleet["gpu01"].has_holds = fleet["gpu01"].has_persistence = False
    assert "rollout.window" in fleet.remediate()["gpu01"].wait_reason.summary
    assert (fleet["gpu01"].has_holds, fleet["gpu01"].has_persistence) == (True, False)


def test_a_repair_beyond_the_level_of_drift_repair_waits(provisioned):
    fleet = provisioned(repair="restart")
    fleet["gpu01"].loaded = None
    assert "drift.repair: reboot" in veto(fleet)


def test_busy_gpus_are_never_disrupted(provisioned):
    fleet = provisioned()
    fleet["gpu01"].has_persistence, fleet["gpu01"].jobs = False, ["train.py"]
    assert veto(fleet).startswith("rollout.busy")


def test_no_more_nodes_are_disrupted_in_a_run_than_max_nodes(provisioned):
    fleet = provisioned(3, max_nodes=2)
    for machine in fleet:
        machine.has_persistence = False
    result = fleet.remediate()
    assert result.states == ["changed", "changed", "waiting"]
    assert "drift.max_nodes" in result["gpu03"].wait_reason.summary


def test_a_working_node_that_was_set_up_by_hand_is_repaired(healthy):
    fleet = healthy(drift={"repair": "safe"})
    fleet["gpu01"].has_holds = False
    assert fleet.remediate().states == ["changed"]
    assert "intent" not in fleet["gpu01"].journal


def test_a_node_that_was_never_seen_to_work_is_left(healthy):
    fleet = healthy(drift={"repair": "reboot"}, rollout=ALWAYS)
    fleet["gpu01"].loaded = None
    assert "never been seen to work" in veto(fleet)


def test_changed_settings_are_left(provisioned):
    fleet = provisioned()
    fleet.driver = "595"
    assert "settings have changed" in veto(fleet)


def test_a_change_of_version_is_left(upgrading):
    fleet = upgrading(drift={"repair": "reboot"}, rollout=ALWAYS)
    assert "drift.needs_apply: a version would change" in veto(fleet)


def test_a_disruption_that_another_run_did_not_see_through_is_left(provisioned):
    fleet = provisioned()
    fleet["gpu01"].loaded = None
    fleet["gpu01"].failing.add("reboot")
    assert fleet.remediate().states == ["failed"]
    assert "did not see it through" in veto(fleet)


def test_a_turn_that_another_run_did_not_finish_is_left(provisioned):
    fleet = provisioned()
    fleet["gpu01"].edit_journal(turn={"after": True, "run": "another"})
    assert fleet.remediate().states == ["drifted"]
    assert fleet["gpu01"].journal["turn"] == {"after": True, "run": "another"}


def test_a_persons_unfinished_run_is_left(provisioned):
    fleet = provisioned()
    fleet["gpu01"].has_holds = False
    fleet.history.before("gpu01", "begin_pass", lambda: fleet.history.kill_after(0))
    with pytest.raises(Killed):
        fleet.apply()
    fleet.history.kill_after(None)
    fleet.clock.sleep(3600)
    assert "a person's run on it is not finished" in veto(fleet)


def repair_three_times(fleet):
    for _ in range(3):
        fleet["gpu01"].has_holds = False
        assert fleet.remediate().states == ["changed"]
        fleet.clock.sleep(3600)
    fleet["gpu01"].has_holds = False


def test_a_repair_that_does_not_last_is_given_up_for_a_day(provisioned):
    fleet = provisioned()
    repair_three_times(fleet)
    assert veto(fleet).startswith("drift.recurring: pins.missing was repaired 3 times")
    fleet.clock.sleep(22 * 3600)
    assert fleet.remediate().states == ["changed"]


def test_a_persons_apply_starts_the_count_of_repairs_again(provisioned):
    fleet = provisioned()
    repair_three_times(fleet)
    fleet.apply()
    fleet["gpu01"].has_holds = False
    assert fleet.remediate().states == ["changed"]


def test_another_repair_is_still_made_after_three_of_one_kind(provisioned):
    fleet = provisioned()
    repair_three_times(fleet)
    fleet["gpu01"].has_holds, fleet["gpu01"].has_persistence = True, False
    assert fleet.remediate().states == ["changed"]


def veto_of_repair(fleet, operations=(), driver=None):
    """The veto of a provisioned node whose only change is a transaction that mends packages."""
    status = fleet.remediate()["gpu01"]
    fix = Transact(Transaction(), operations, hold=())
    request = PackageRequest(driver=driver)
    reason = Finding("packages.damaged", "files are missing", fix=fix, package_request=request)
    status.set_plan(Plan((reason,)))
    vetoed = Veto(fleet.inventory(), "this run")(status)
    return vetoed and vetoed.summary


@pytest.mark.parametrize(
    ("operation", "package"),
    [
        ("nvidia-container-toolkit=1.21.0-1", "nvidia-container-toolkit"),
        ("nvidia-utils-580-server-", "nvidia-utils-580-server"),
        ("linux-image-6.8.0-94-generic=6.8.0-94.95", "linux-image-6.8.0-94-generic"),
    ],
)
def test_another_version_a_removal_or_a_kernel_is_left(provisioned, operation, package):
    assert f"would be replaced ({package})" in veto_of_repair(provisioned(), (operation,))


def test_a_repair_may_put_back_only_the_driver_that_was_there(provisioned):
    fleet = provisioned()
    same = ("nvidia-container-toolkit=1.20.1-1", "a-package-that-was-removed=1.0")
    assert veto_of_repair(fleet, same, OLD) is None
    assert f"driver {NEW} would be installed" in veto_of_repair(fleet, same, NEW)


@pytest.mark.parametrize("started", ["2026-12-26 12:00", "yesterday", None])
def test_f15_a_time_that_someone_has_edited_stops_no_run(provisioned, started):
    fleet = provisioned()
    fleet["gpu01"].has_holds = False
    fleet.remediate()
    entries = [entry | {"started": started} for entry in fleet["gpu01"].journal["entries"]]
    fleet["gpu01"].edit_journal(entries=entries)
    fleet["gpu01"].has_holds = False
    assert fleet.remediate().states == ["changed"]


def test_f21_repairs_that_are_dated_in_the_future_are_not_within_a_day(provisioned):
    fleet = provisioned()
    fleet["gpu01"].clock_error = 365 * 24 * 3600
    repair_three_times(fleet)
    fleet["gpu01"].clock_error = 0
    assert fleet.remediate().states == ["changed"]
