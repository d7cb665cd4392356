"""Two runs never work on one node."""

from provisioner.remote import lease
from tests.loop.fakes.machine import OLD

ANOTHER_RUN = {"token": "theirs", "owner": "ana@elsewhere", "process": "elsewhere/1"}


def take_lock(machine):
    assert machine.run(lease.take, holder=ANOTHER_RUN)


def steal_lock(machine):
    del machine.files["lock.json"]
    take_lock(machine)


def test_a_locked_node_waits_until_the_lock_expires(upgrading):
    fleet = upgrading()
    take_lock(fleet["gpu01"])
    assert fleet.apply().states == ["waiting"]
    assert fleet.history.of("gpu01") == ["probe"]
    fleet.clock.sleep(lease.SECONDS)
    assert fleet.apply().states == ["changed"]


def test_a_lock_can_be_broken(upgrading):
    fleet = upgrading()
    take_lock(fleet["gpu01"])
    assert fleet.apply(break_lock=True).states == ["changed"]


def test_a_locked_node_may_be_down_and_so_counts_against_the_budget(upgrading):
    fleet = upgrading(2)
    take_lock(fleet["gpu01"])
    assert fleet.apply().held == {"gpu02": "rollout.halted"}


def test_a_lock_that_is_taken_after_the_probe_is_respected(upgrading):
    fleet = upgrading(2)
    fleet.history.before("gpu01", "lock", lambda: take_lock(fleet["gpu01"]))
    result = fleet.apply()
    assert (result.states, result.held) == (["waiting"] * 2, {"gpu02": "rollout.halted"})
    assert (fleet["gpu01"].installed, fleet["gpu01"].is_locked) == (OLD, True)


def test_a_lock_that_is_taken_before_harmless_work_is_respected(healthy):
    fleet = healthy()
    fleet["gpu01"].has_holds = False
    fleet.history.before("gpu01", "lock", lambda: take_lock(fleet["gpu01"]))
    assert fleet.apply().states == ["waiting"]
    assert not fleet["gpu01"].has_holds


def test_a_run_that_has_lost_its_lock_stops_and_leaves_the_new_one(upgrading):
    fleet = upgrading()
    fleet.history.before("gpu01", "transact", lambda: steal_lock(fleet["gpu01"]))
    assert "another run took it" in fleet.apply()["gpu01"].failure.cause
    assert (fleet["gpu01"].reboots, fleet["gpu01"].is_locked) == (0, True)


def test_the_plan_is_made_again_under_the_lock(healthy):
    fleet = healthy()
    machine = fleet["gpu01"]
    machine.has_persistence = False
    fleet.history.before("gpu01", "lock", lambda: machine.perform("set_persistence"))
    assert fleet.apply().states == ["ok"]
    assert fleet.history.nodes("begin_pass") == []


def test_a_node_with_no_turn_to_come_is_unlocked_before_the_turns_begin(healthy):
    fleet = healthy(2)
    fleet["gpu01"].has_holds = False
    fleet["gpu02"].has_persistence = False
    fleet.apply()
    events = fleet.history.events
    assert events.index(("gpu01", "unlock")) < events.index(("gpu02", "lock"))


def test_package_work_that_outlived_its_run_is_waited_for(upgrading):
    fleet = upgrading()
    fleet["gpu01"].is_installing = True
    assert fleet.apply().states == ["changed"]
    assert fleet.history.of("gpu01", "await_work", "lock") == ["await_work", "lock"]
