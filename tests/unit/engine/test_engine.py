"""ansible-runner's traps, with plays that reach no node."""

import base64
import json
import signal

import pytest

from provisioner.components.node import Node
from provisioner.engine.calls import Probe
from provisioner.engine.log import KEPT, Log
from provisioner.engine.runner import AnsibleEngine, Play

# Nothing connects to it: these plays have no task that would.
NODE = Node(name="unused.invalid")


def test_a_play_that_reaches_no_node_is_a_failure_and_signals_stay_ours():
    handler = signal.getsignal(signal.SIGINT)
    with AnsibleEngine(1) as engine:
        outcomes = engine.run(Play("- {hosts: nobody, gather_facts: false}"), {NODE: {}}, "probe")
    assert "no result came back" in outcomes[NODE.name].failure.cause
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("text", ["{{ 7 * 7 }} {% raw %} $(id) 'a\"\n", "550.120"])
def test_text_stays_text_and_the_parents_environment_stays_out(text, monkeypatch):
    monkeypatch.setenv("PARENT", "leaked")
    message = "{{ [value.inner[0], lookup('env', 'PARENT')] | to_json | b64encode }}"
    play = f'- {{hosts: all, gather_facts: false, tasks: [{{fail: {{msg: "{message}"}}}}]}}'
    with AnsibleEngine(1) as engine:
        outcome = engine.run(Play(play), {NODE: {"value": {"inner": (text,)}}}, "probe")[NODE.name]
    assert json.loads(base64.b64decode(outcome.failure.cause)) == [text, ""]


@pytest.mark.parametrize(("forks", "is_kept"), [(2, True), (1, False)])
def test_a_sweep_of_more_nodes_than_forks_keeps_no_connection(
    forks, is_kept, tmp_path, monkeypatch
):
    (tmp_path / "ssh").write_text(f'#!/bin/sh\necho "$*" >> {tmp_path}/calls\nexit 255\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    hosts = {Node(name=f"{name}.invalid"): Probe({}) for name in "ab"}
    with AnsibleEngine(forks) as engine:
        engine.call(hosts)
    calls = [x for x in (tmp_path / "calls").read_text().splitlines() if ".invalid" in x]
    assert ["ControlPersist" in line for line in calls] == [is_kept] * 2


def test_logs_are_bounded_and_private():
    for _ in range(KEPT + 3):
        log = Log()
        log.close()
    assert len(list(log.path.parent.iterdir())) == KEPT
    assert log.path.stat().st_mode & 0o077 == 0
