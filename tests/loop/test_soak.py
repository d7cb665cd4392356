"""A canary must stay healthy in service before its kind follows, however many runs that takes."""

import pytest

from tests.loop.fakes.machine import OLD
from tests.loop.test_quarantine import ALWAYS
from tests.loop.test_turn import with_scheduler

SOAK = 1800
TURN = 60  # a fake machine's reboot
AFTER_SOAK = TURN + SOAK


@pytest.fixture
def soaking(upgrading):
    fleet = upgrading(3, rollout={"soak": "30m", "max_unavailable": 3})
    fleet.scheduler = with_scheduler(fleet)
    fleet.began = {}
    for name in fleet.machines:

        def note(name=name):
            fleet.began[name] = fleet.clock.monotonic()

        fleet.history.before(name, "transact", note)
    return fleet


def test_only_the_canary_soaks_and_it_does_so_in_service(soaking):
    closed = []
    meanwhile = {SOAK / 2: lambda: closed.extend(soaking.scheduler.closed_by_us)}
    assert soaking.apply_in_simulated_time(meanwhile=meanwhile).exit_code == 0
    assert (soaking.began, closed) == ({"gpu01": 0, "gpu02": AFTER_SOAK, "gpu03": AFTER_SOAK}, [])
    assert soaking.clock.monotonic() == AFTER_SOAK + TURN


def test_another_kind_does_not_wait_for_it(soaking):
    soaking["gpu03"].model = "0x2330"
    soaking.apply_in_simulated_time()
    assert soaking.began == {"gpu01": 0, "gpu02": AFTER_SOAK, "gpu03": 0}


def test_nothing_is_waited_for_when_no_node_could_follow(soaking):
    assert soaking.apply(limit=["gpu01"]).exit_code == 0
    assert soaking.clock.monotonic() == TURN


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (lambda fleet: fleet["gpu01"].health.strike(79), "has not stayed healthy"),
        (lambda fleet: fleet["gpu01"].take_effect("reboot"), "it has rebooted"),
        (lambda fleet: setattr(fleet["gpu01"], "is_reachable", False), "could not be checked"),
        (lambda fleet: fleet.scheduler.closed_by_others.add("gpu01"), "taken out of service"),
    ],
)
def test_trouble_during_the_soak_halts_the_kind(soaking, trouble, words):
    result = soaking.apply_in_simulated_time(meanwhile={700: lambda: trouble(soaking)})
    assert result.held == {"gpu02": "rollout.soak", "gpu03": "rollout.soak"}
    assert words in result["gpu02"].wait_reason.summary and list(soaking.began) == ["gpu01"]


def test_a_soak_does_not_pass_while_the_canarys_scheduler_cannot_be_read(soaking):
    scheduler = soaking.scheduler

    def drain_unseen():
        scheduler.closed_by_others.add("gpu01")
        scheduler.is_readable = False

    meanwhile = {
        AFTER_SOAK - 10: drain_unseen,
        AFTER_SOAK + 1: lambda: setattr(scheduler, "is_readable", True),
    }
    # Another kind's long turn keeps the run going.
    soaking["gpu03"].model = "0x2330"
    scheduler.busy_until["gpu03"] = 2 * SOAK
    result = soaking.apply_in_simulated_time(meanwhile=meanwhile)
    assert result.held == {"gpu02": "rollout.soak"}
    assert "could not be checked" in result["gpu02"].wait_reason.summary


def test_a_canary_proves_nothing_of_another_driver(soaking):
    soaking.settings["nodes"] = {"gpu01": {"driver": {"version": "580"}}}
    soaking["gpu01"].has_persistence = False
    assert soaking.apply_in_simulated_time().states == ["changed"] * 3
    assert soaking.began["gpu03"] - soaking.began["gpu02"] == AFTER_SOAK


def test_one_missed_look_is_no_trouble(soaking):
    canary = soaking["gpu01"]
    meanwhile = {
        250: lambda: setattr(canary, "is_reachable", False),
        350: lambda: setattr(canary, "is_reachable", True),
    }
    assert soaking.apply_in_simulated_time(meanwhile=meanwhile).exit_code == 0


def test_a_node_that_gets_no_work_is_no_canary(soaking):
    soaking.scheduler.closed_by_others.add("gpu01")
    assert soaking.apply_in_simulated_time().exit_code == 0
    assert soaking.began == {"gpu01": 0, "gpu02": TURN, "gpu03": TURN + AFTER_SOAK}


def test_the_next_run_goes_on_with_the_soak_and_needs_no_second(soaking):
    result = soaking.apply_in_simulated_time(meanwhile={700: soaking.winding_down.set})
    assert result.exit_code == 4 and soaking.clock.monotonic() < 710
    soaking.winding_down.clear()
    assert soaking.apply_in_simulated_time().exit_code == 0
    assert soaking.began == {"gpu01": 0, "gpu02": AFTER_SOAK, "gpu03": AFTER_SOAK + TURN}


def test_a_canary_that_failed_between_two_runs_halts_the_second(soaking):
    soaking.apply(limit=["gpu01"])
    soaking.clock.sleep(10 * SOAK)
    soaking["gpu01"].health.strike("remap_failure", cured_by=None)
    assert soaking.apply().held == {"gpu02": "rollout.soak", "gpu03": "rollout.soak"}

    soaking.settings["nodes"] = {"gpu01": {"out_of_service": "RMA 4711"}}
    assert soaking.apply().states == ["changed"] * 2


def test_a_soak_of_another_change_proves_nothing(soaking):
    soaking.driver = "580"
    soaking["gpu01"].has_persistence = False
    soaking.apply()
    soaking.clock.sleep(2 * SOAK)
    soaking.driver = "595"
    soaking.apply_in_simulated_time(limit=["gpu02", "gpu03", "gpu01"])
    assert soaking.began["gpu03"] - soaking.began["gpu02"] == AFTER_SOAK


def test_a_run_does_not_wait_for_a_soak_once_its_window_has_closed(soaking):
    soaking.settings["rollout"] |= {"soak": "24h", "window": {"from": "11:00", "to": "12:30"}}
    assert soaking.apply().held == {"gpu02": "rollout.window", "gpu03": "rollout.window"}
    assert soaking.clock.monotonic() < 3600 and soaking["gpu02"].loaded == OLD


def test_repairs_do_not_soak(healthy):
    fleet = healthy(2, rollout={"soak": "30m", **ALWAYS}, drift={"repair": "restart"})
    for machine in fleet:
        machine.has_persistence = False
    assert (fleet.remediate().states, fleet.clock.monotonic()) == (["changed"] * 2, 0)
