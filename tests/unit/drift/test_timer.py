"""The timer's units, and the trial run that comes before they are installed."""

import json
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from provisioner.drift import systemd, timer
from provisioner.drift.systemd import ScheduleError, Systemd
from provisioner.drift.timer import Timer


def make_timer(inventory="/fleet.yaml", limit=None, env_file=None):
    return Timer("gpus", Systemd(for_user=True), (Path(inventory),), limit, 20, env_file)


@pytest.fixture(autouse=True)
def unit_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    return tmp_path / "systemd/user"


@pytest.fixture
def machine(monkeypatch):
    """Answers for systemd and for `check`, and keeps the verbs that systemctl was given."""

    def start(failing_in_unit=(), failing_in_shell=()):
        verbs = []

        def capture(argv):
            if argv[0] == "systemctl":
                verbs.append(argv[2])
                return CompletedProcess(argv, 0, "", "")
            failing = failing_in_unit if argv[0] == "systemd-run" else failing_in_shell
            nodes = {name: {"error": None} for name in ("a", "b")}
            nodes |= {name: {"error": {"cause": "denied"}} for name in failing}
            return CompletedProcess(argv, 0, json.dumps({"nodes": nodes}), "")

        monkeypatch.setattr(systemd, "capture", capture)
        monkeypatch.setattr(timer, "capture", capture)
        return verbs

    return start


def test_text_in_a_unit_is_expanded_neither_by_systemd_nor_by_jinja(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "/$k %h")
    awkward = make_timer('/my "lab" 100%/$HOME/{{ 1 }}.yaml', "a\nb", Path("/env 5%"))
    service, schedule = (text.splitlines() for text in awkward.units(900).values())
    [start] = [line for line in service if line.startswith("ExecStart=")]
    assert start.endswith(
        r'"--inventory=/my \"lab\" 100%%/$$HOME/{{ 1 }}.yaml" "--forks=20" "--limit=a\nb"'
    )
    assert {'Environment="KUBECONFIG=/$k %%h"', "EnvironmentFile=/env 5%%"} < set(service)
    assert {"OnActiveSec=60s", "OnUnitInactiveSec=900s"} < set(schedule)


@pytest.mark.parametrize(("in_unit", "in_shell"), [(["a"], []), (["a", "b"], ["a", "b"])])
def test_nothing_is_installed_if_the_unit_cannot_do_its_work(
    machine, unit_folder, in_unit, in_shell
):
    verbs = machine(in_unit, in_shell)
    with pytest.raises(ScheduleError, match="the unit cannot check a"):
        make_timer().install(60)
    assert verbs == []
    assert not unit_folder.exists()


def test_nothing_is_installed_if_the_unit_gets_a_smaller_fleet_from_its_source(machine):
    verbs = machine()
    with pytest.raises(ScheduleError, match="the unit does not get c from nodes_from"):
        make_timer().install(60, ["a", "b", "c"])
    assert verbs == []


def test_a_node_that_is_simply_down_does_not_stop_the_install(machine, unit_folder):
    machine(failing_in_unit=["a"], failing_in_shell=["a"])
    make_timer().install(60)
    assert {path.name for path in unit_folder.iterdir()} == {"gpus.service", "gpus.timer"}


def test_systemd_is_reloaded_only_when_a_file_has_changed(machine, unit_folder):
    verbs = machine()
    for _ in range(2):
        make_timer().install(60)
    for _ in range(2):
        make_timer().remove()
    assert verbs == ["daemon-reload", "enable", "enable", "disable", "daemon-reload"]
    assert list(unit_folder.iterdir()) == []


def test_output_that_is_not_utf_8_is_still_read():
    assert systemd.capture(["printf", r"caf\351"]).stdout == "caf\N{REPLACEMENT CHARACTER}"
