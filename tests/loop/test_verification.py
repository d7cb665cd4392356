"""A pass is judged by the probe that follows it."""

import pytest


def test_a_step_that_fails_is_named_and_the_earlier_ones_count_as_done(upgrading):
    fleet = upgrading()
    fleet["gpu01"].failing.add("reboot")
    status = fleet.apply()["gpu01"]
    assert (status.failure.step, status.failure.cause) == ("reboot", "reboot went wrong")
    assert [change.fix.step for change in status.done] == ["transact"]
    assert [entry["outcome"] for entry in fleet["gpu01"].journal["entries"]] == ["done", "failed"]
    assert not fleet["gpu01"].is_locked


def test_a_fix_that_does_not_help_fails_the_node_and_is_tried_once(healthy):
    fleet = healthy()
    fleet["gpu01"].has_holds = False
    fleet["gpu01"].useless.add("set_holds")
    assert "did not help" in fleet.apply()["gpu01"].failure.cause
    assert fleet.history.nodes("set_holds") == ["gpu01"]


@pytest.mark.parametrize(
    ("after_boot", "cause"),
    [
        ({"gpus": 3}, "3 of 4 GPUs answer"),
        ({"loaded": None}, "0 of 4 GPUs answer afterwards\ndriver 595.91.07 is installed, but not"),
        ({"boot_id": "gpu01-boot"}, "same boot id"),
        ({"has_runtime": False}, "worse off"),
        ({"is_reachable": False}, "did not come back"),
    ],
)
def test_a_bad_reboot_fails_the_node_and_halts_the_rollout(upgrading, after_boot, cause):
    fleet = upgrading(2)
    fleet["gpu01"].after_boot = after_boot
    result = fleet.apply()
    assert cause in result["gpu01"].failure.cause
    assert (result.states, result.held) == (["failed", "waiting"], {"gpu02": "rollout.halted"})
    assert fleet.history.nodes("transact") == ["gpu01"]


def test_a_useless_reboot_is_not_repeated_unless_a_person_asks(healthy):
    fleet = healthy()
    machine = fleet["gpu01"]
    machine.loaded, machine.after_boot = None, {"loaded": None}
    assert fleet.apply()["gpu01"].failure.step == "reboot"
    assert fleet.apply()["gpu01"].failure.step == "repeat a disruption"
    assert machine.reboots == 1
    machine.after_boot = {}
    assert fleet.apply(retry=True).states == ["changed"]
    assert machine.reboots == 2


def test_a_useless_restart_is_not_repeated(healthy):
    fleet = healthy()
    fleet["gpu01"].has_persistence = False
    fleet["gpu01"].useless.add("set_persistence")
    assert [fleet.apply().states, fleet.apply().states] == [["failed"], ["failed"]]
    assert fleet.history.nodes("set_persistence") == ["gpu01"]


def test_a_failed_transaction_is_tried_again_by_the_next_run(upgrading):
    fleet = upgrading()
    fleet["gpu01"].failing.add("transact")
    assert fleet.apply().states == ["failed"]
    assert "intent" not in fleet["gpu01"].journal
    fleet["gpu01"].failing.clear()
    assert fleet.apply().states == ["changed"]


def test_fixes_that_undo_each_other_do_not_go_on_for_ever(healthy):
    fleet = healthy()
    machine = fleet["gpu01"]
    machine.has_persistence = False
    perform = machine.perform

    def undo_the_other(step):
        machine.has_holds = machine.has_persistence = False
        perform(step)

    machine.perform = undo_the_other
    assert "still due after 12 passes" in fleet.apply()["gpu01"].failure.cause
    assert len(fleet.history.nodes("begin_pass")) == 12
