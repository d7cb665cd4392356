"""The user's commands around a disruption. They are real processes."""

import itertools

import pytest

from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW, OLD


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
    assert fleet["gpu01"].journal["turn"].keys() == {"after", "run"}


def test_an_after_hook_that_fails_is_owed_until_it_succeeds(fleet):
    (fleet.folder / "after-fails").touch()
    assert fleet.apply()["gpu01"].failure.step == "run the after hook"
    (fleet.folder / "after-fails").unlink()
    assert fleet.apply(limit=["gpu01"]).states == ["ok"]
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
