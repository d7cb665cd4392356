"""A site's role gets the permission, the budget, the drain and the memory of any other fix."""

import pytest

from provisioner.remote import lease
from tests.loop.test_locks import ANOTHER_RUN
from tests.loop.test_turn import with_scheduler


@pytest.fixture
def checked(healthy, tmp_path):
    """Makes a fleet whose checks all fail. Each is given as its name and its disruption."""
    (tmp_path / "role/tasks").mkdir(parents=True)
    (tmp_path / "role/tasks/main.yml").write_text("[]")

    def make(count=1, impact="drift", **disruptions):
        checks = {
            name: {"command": [name], "role": "./role", "disruption": level, "impact": impact}
            for name, level in disruptions.items()
        }
        fleet = healthy(count, defaults={"checks": checks})
        for machine in fleet:
            machine.site.commands = {name: [name] for name in checks}
            machine.site.failing = set(checks)
        return fleet

    return make


def needs_boot(site, name):
    site.effects[name] = lambda: site.mended_by_boot.add(name)


def test_each_role_needs_only_its_own_permission(checked):
    fleet = checked(a="reboot", b="safe", c="restart")
    site = fleet["gpu01"].site
    assert fleet.apply("safe").held == {"gpu01": "rollout.permission"}
    assert site.roles_run == ["b"]
    assert fleet.apply("restart").held == {"gpu01": "rollout.permission"}
    assert fleet.apply("reboot").states == ["changed"]
    assert site.roles_run == ["b", "c", "a"]
    assert fleet["gpu01"].reboots == 0, "the check passed without one"


def test_a_disruptive_role_runs_on_one_drained_node_at_a_time(checked):
    fleet = checked(3, lustre="restart")
    scheduler = with_scheduler(fleet)
    closed = []
    for machine in fleet:
        fleet.history.before(
            machine.name, "run_role", lambda: closed.append(set(scheduler.closed_by_us))
        )
    assert fleet.apply().states == ["changed"] * 3
    assert closed == [{"gpu01"}, {"gpu02"}, {"gpu03"}]


def test_a_job_that_starts_at_the_last_moment_puts_the_role_off(checked):
    fleet = checked(lustre="restart")
    machine = fleet["gpu01"]
    fleet.history.before("gpu01", "run_role", lambda: machine.jobs.append("train.py"))
    assert fleet.apply().held == {"gpu01": "rollout.busy"}
    assert machine.site.roles_run == []


def test_two_roles_share_the_reboot_that_finishes_them(checked):
    fleet = checked(impact="down", nic="reboot", bios="reboot")
    site = fleet["gpu01"].site
    needs_boot(site, "nic")
    needs_boot(site, "bios")
    assert fleet.apply().states == ["changed"]
    assert fleet.history.of("gpu01", "run_role", "reboot") == ["run_role", "run_role", "reboot"]


@pytest.mark.parametrize(("level", "reboots"), [("restart", 0), ("reboot", 1)])
def test_a_role_that_does_not_help_halts_the_rollout_and_is_not_repeated(checked, level, reboots):
    fleet = checked(2, nic=level)
    first = fleet["gpu01"]
    first.site.effects["nic"] = lambda: None
    result = fleet.apply()
    assert result.states == ["failed", "waiting"]
    assert "did not help" in result["gpu01"].failure.cause
    assert fleet.apply(limit=["gpu01"]).states == ["failed"]
    assert (first.site.roles_run, first.reboots) == (["nic"], reboots)

    del first.site.effects["nic"]
    (fleet.folder / "role/tasks/main.yml").write_text("[] # mended")
    assert fleet.apply().states == ["changed", "changed"]


def test_one_roles_failure_is_not_held_against_another(checked):
    fleet = checked(a="restart", b="restart")
    site = fleet["gpu01"].site
    site.effects["a"] = lambda: None
    fleet.apply()
    fleet.apply()
    assert site.roles_run == ["a", "b"]


def test_roles_that_undo_each_other_are_stopped(checked):
    fleet = checked(a="safe", b="safe")
    site = fleet["gpu01"].site
    site.effects = {
        "a": lambda: setattr(site, "failing", {"b"}),
        "b": lambda: setattr(site, "failing", {"a"}),
    }
    assert "undoes" in fleet.apply()["gpu01"].failure.cause
    assert site.roles_run == ["a", "b", "a", "b"]


def test_a_role_waits_for_the_new_driver_and_mends_what_its_reboot_broke(checked):
    fleet = checked(impact="down", early="restart", lustre="safe")
    fleet.driver = "595"
    site = fleet["gpu01"].site
    site.failing, site.broken_by_boot = {"early"}, {"lustre"}
    assert fleet.apply().states == ["changed"]
    steps = fleet.history.of("gpu01", "transact", "reboot", "run_role")
    assert steps == ["transact", "reboot", "run_role", "run_role"]


@pytest.mark.parametrize(("impact", "is_kept_out"), [("down", True), ("at_risk", False)])
def test_a_check_with_no_role_that_an_upgrade_breaks(upgrading, impact, is_kept_out):
    fleet = upgrading(defaults={"checks": {"ib": {"command": ["ib"], "impact": impact}}})
    scheduler = with_scheduler(fleet)
    site = fleet["gpu01"].site
    site.commands, site.broken_by_boot = {"ib": ["ib"]}, {"ib"}
    fleet.apply()
    assert bool(scheduler.closed_by_us) == is_kept_out


def test_the_lock_lasts_as_long_as_the_role_may(checked):
    fleet = checked(slow="safe")
    machine, attempts = fleet["gpu01"], []

    def work():
        fleet.clock.sleep(29 * 60)
        attempts.append(machine.run(lease.take, holder=ANOTHER_RUN))
        machine.site.failing.clear()

    machine.site.effects["slow"] = work
    assert (fleet.apply().states, attempts) == (["changed"], [False])


def test_more_roles_than_the_usual_passes_all_run(checked):
    fleet = checked(**{f"check{number}": "safe" for number in range(15)})
    assert fleet.apply().states == ["changed"]


def test_there_are_passes_enough_for_each_role_to_run_twice(checked):
    undone = [f"check{number}" for number in range(13)]
    fleet = checked(**dict.fromkeys(undone, "safe"), last="safe")
    site = fleet["gpu01"].site

    def undo_the_others():
        site.failing = set(undone)

    site.effects["last"] = undo_the_others
    assert fleet.apply().states == ["changed"]
    assert site.roles_run == [*undone, "last", *undone]


def test_remediate_runs_only_a_role_that_a_person_has_applied(checked):
    fleet = checked(scratch="safe")
    site = fleet["gpu01"].site
    fleet.apply()
    site.failing = {"scratch"}
    assert fleet.remediate().states == ["changed"]
    site.failing = {"scratch"}
    (fleet.folder / "role/tasks/main.yml").write_text("[] # edited")
    assert fleet.remediate().held == {"gpu01": "drift.needs_apply"}


@pytest.mark.parametrize(
    ("level", "states"),
    [("restart", ["failed", "waiting"]), ("reboot", ["changed", "changed"])],
)
def test_a_role_that_reboots_below_its_level_halts_the_rollout(checked, level, states):
    fleet = checked(2, nic=level)
    for machine in fleet:
        machine.site.mended_by_boot = {"nic"}
        machine.site.effects["nic"] = machine.boot
    assert fleet.apply().states == states
    assert fleet["gpu01"].reboots == 1
