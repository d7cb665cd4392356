"""The user's commands around a disruption. They are real processes."""

import itertools
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from provisioner.rollout.schedulers import hook_keeper
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD
from tests.loop.test_locks import steal_lock


@pytest.fixture
def fleet(upgrading):
    """Each hook notes its run in a file, and fails while a file `NAME-fails` exists."""

    def hook(name):
        script = f'echo {name} "$PROVISIONER_NODE" >> ran; echo said {name}; ! [ -e {name}-fails ]'
        return ["sh", "-c", script]

    fleet = upgrading(2, rollout={"hooks": {"before": hook("before"), "after": hook("after")}})
    (fleet.folder / "ran").touch()
    return fleet


def hooks_run(fleet):
    return (fleet.folder / "ran").read_text().splitlines()


def test_hooks_run_outside_the_drain_and_inside_the_cordon(fleet):
    fleet.join_kubernetes()
    seen = {}
    for event in ("note", "cordon", "reboot", "uncordon"):
        fleet.history.before("gpu01", event, lambda e=event: seen.update({e: hooks_run(fleet)}))
    assert fleet.apply(limit=["gpu01"]).exit_code == 0
    assert seen == {
        "note": [],
        "cordon": ["before gpu01"],
        "reboot": ["before gpu01"],
        "uncordon": ["before gpu01", "after gpu01"],
    }


def test_harmless_work_runs_no_hook(fleet):
    fleet.driver = "580"
    fleet["gpu01"].has_holds = False
    assert fleet.apply().states == ["changed", "ok"]
    assert hooks_run(fleet) == []


def test_a_before_hook_that_fails_leaves_the_node_unchanged_and_halts_the_rollout(fleet):
    (fleet.folder / "before-fails").touch()
    result = fleet.apply()
    failure = result["gpu01"].failure
    assert (failure.step, failure.cause) == ("run the before hook", "sh exited 1\nsaid before")
    assert (fleet["gpu01"].installed, result.held) == (OLD, {"gpu02": "rollout.halted"})
    assert fleet["gpu01"].journal["turn"].keys() == {"after", "purpose", "run"}


def test_an_after_hook_that_fails_is_owed_until_it_succeeds(fleet):
    (fleet.folder / "after-fails").touch()
    assert fleet.apply()["gpu01"].failure.step == "run the after hook"
    (fleet.folder / "after-fails").unlink()
    assert fleet.apply(limit=["gpu01"]).states == ["ok"]
    assert fleet.result["gpu01"].was_recovered
    assert hooks_run(fleet) == ["before gpu01", "after gpu01", "after gpu01"]
    assert (fleet["gpu01"].loaded, fleet["gpu01"].journal["turn"]) == (NEW, None)


def test_an_after_hook_that_has_succeeded_is_not_run_again(fleet):
    fleet.join_kubernetes()
    fleet.history.before("gpu01", "uncordon", lambda: fleet.history.kill_after(0))
    with pytest.raises(Killed):
        fleet.apply(limit=["gpu01"])
    fleet.history.kill_after(None)
    assert fleet.apply(limit=["gpu01"], break_lock=True).states == ["ok"]
    assert hooks_run(fleet) == ["before gpu01", "after gpu01"]


def test_a_node_that_fails_is_not_handed_back(fleet):
    fleet["gpu01"].after_boot = {"gpus": 3}
    fleet.apply()
    assert hooks_run(fleet) == ["before gpu01"]


def test_a_hook_that_cannot_be_started_fails_the_node(upgrading):
    fleet = upgrading(rollout={"hooks": {"before": ["./missing"]}})
    assert "cannot be run" in fleet.apply()["gpu01"].failure.cause


def test_a_hook_that_does_not_end_in_time_is_killed(upgrading, monkeypatch):
    fleet = upgrading(rollout={"hooks": {"before": ["sleep", "600"], "timeout": "1h"}})
    monkeypatch.setattr(fleet.clock, "monotonic", itertools.count(step=3600).__next__)
    assert "did not end within" in fleet.apply()["gpu01"].failure.cause
    assert fleet["gpu01"].installed == OLD


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def while_the_hook_runs(fleet, action):
    """The after hook waits until `action` has returned, and notes how it ended."""
    script = "trap 'echo terminated > end; exit 1' TERM; touch started"
    script += "; until [ -e go ]; do sleep 0.02; done; echo finished > end"
    fleet.settings["rollout"] = {"hooks": {"after": ["sh", "-c", script]}}

    def interfere():
        until((fleet.folder / "started").exists)
        action()
        (fleet.folder / "go").touch()

    thread = threading.Thread(target=interfere)
    thread.start()
    result = fleet.apply()
    thread.join()
    return result, (fleet.folder / "end").read_text().strip()


def let_a_renewal_pass(fleet):
    renewals = len(fleet.history.of("gpu01", "note"))
    fleet.clock.sleep(61)
    until(lambda: len(fleet.history.of("gpu01", "note")) > renewals)
    time.sleep(0.05)


def test_f19_a_hook_goes_on_while_its_node_cannot_be_reached(upgrading):
    def power_cycle():
        fleet["gpu01"].is_reachable = False
        for _ in range(7):
            let_a_renewal_pass(fleet)
        fleet["gpu01"].is_reachable = True

    fleet = upgrading()
    result, end = while_the_hook_runs(fleet, power_cycle)
    assert (result.states, end) == (["changed"], "finished")


def test_a_node_that_is_still_booting_when_its_hook_ends_is_waited_for(upgrading, monkeypatch):
    def power_off():
        fleet["gpu01"].is_reachable = False
        monkeypatch.setattr(
            fleet.clock, "sleep", lambda _: setattr(fleet["gpu01"], "is_reachable", True)
        )

    fleet = upgrading()
    assert while_the_hook_runs(fleet, power_off)[0].states == ["changed"]


def test_a_hook_gets_sigterm_when_another_run_takes_its_node(upgrading):
    def take_over():
        steal_lock(fleet["gpu01"])
        let_a_renewal_pass(fleet)
        until((fleet.folder / "end").exists)

    fleet = upgrading()
    result, end = while_the_hook_runs(fleet, take_over)
    assert ("another run took it" in result["gpu01"].failure.cause, end) == (True, "terminated")


def test_a_node_whose_gpus_the_after_hook_has_lost_stays_cordoned(upgrading):
    fleet = upgrading()
    api = fleet.join_kubernetes()
    result, _ = while_the_hook_runs(fleet, lambda: setattr(fleet["gpu01"], "gpus", 3))
    assert (result.states, api.cordoned) == (["failed"], {"gpu01"})


def test_a_hooks_output_is_logged_when_it_succeeds_too(fleet):
    fleet.apply(limit=["gpu01"])
    assert [entry.splitlines()[-1] for entry in fleet.log] == ["said before", "said after"]


ONE_HOOK = """
import sys
from pathlib import Path
from types import SimpleNamespace
from provisioner.clock import SYSTEM_CLOCK
from provisioner.components.node import Node
from provisioner.inventory.rollout import Hooks
from provisioner.rollout.schedulers.hooks import HookScheduler

settings = Hooks(before=["sh", "-c", sys.argv[1]])
hooks = HookScheduler(lambda node: settings, SYSTEM_CLOCK, print, Path.cwd())
turn = SimpleNamespace(owed={}, show=print, keep_alive=lambda: None)
hooks.handover(Node(name="gpu01"), turn).take_out()
"""


def test_f09_a_killed_runs_hook_has_ended_before_the_next_runs_begins(tmp_path):
    def run_hook(script):
        return subprocess.Popen([sys.executable, "-c", ONE_HOOK, script], cwd=tmp_path)

    ends_slowly = "trap 'sleep 2; echo first ends >> log; exit' TERM"
    first = run_hook(f"{ends_slowly}; sleep 600 & echo $! > child; echo first >> log; wait")
    until((tmp_path / "log").exists)
    first.kill()
    first.wait()
    assert run_hook("echo second >> log").wait() == 0
    assert (tmp_path / "log").read_text().splitlines() == ["first", "first ends", "second"]
    assert not psutil.pid_exists(int((tmp_path / "child").read_text()))


def test_a_hook_that_ignores_sigterm_gets_sigkill(monkeypatch):
    monkeypatch.setattr(hook_keeper, "GRACE_SECONDS", 0.2)
    argv = ["sh", "-c", "trap '' TERM; echo ready; sleep 600"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, process_group=0) as hook:
        hook.stdout.readline()
        hook_keeper._end(hook)
    assert hook.returncode == -9


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_hook_ends_with_its_keeper(tmp_path, number):
    script = "trap 'touch ended; exit' TERM; touch started; while :; do sleep 0.05; done"
    argv = [sys.executable, hook_keeper.__file__, tmp_path / "lock", "sh", "-c", script]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, cwd=tmp_path) as keeper:
        until((tmp_path / "started").exists)
        keeper.send_signal(number)
        until((tmp_path / "ended").exists)
