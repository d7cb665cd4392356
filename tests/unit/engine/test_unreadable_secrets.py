"""A secret that cannot be read fails the nodes that need it, and no other."""

import json
import signal

import pytest
import yaml
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.components.node import Node
from provisioner.engine.calls import AskQuestions, Unlock
from provisioner.engine.runner import AnsibleEngine

UNSET = {"ssh": {"become_password": {"env": "UNSET_PASSWORD"}}}
COMMANDS = [["check"], ["plan"], ["apply", "--yes"], ["remediate"], ["history"], ["resume"]]
COMMANDS.append(["pause", "--reason", "a new cable"])


@pytest.fixture
def played(monkeypatch):
    """The nodes of each play. Ansible is not started, and reports every node unreachable."""
    plays = []

    def play(self, folder, play, job, handle, is_over):
        plays.append(list(json.loads((folder / "inventory.json").read_text())["all"]["hosts"]))
        for name in plays[-1]:
            data = {"host": name, "res": {"msg": "no route to host"}}
            handle({"event": "runner_on_unreachable", "event_data": data})

    monkeypatch.setattr(AnsibleEngine, "_run_here", play)
    return plays


@pytest.fixture
def run(tmp_path, monkeypatch, played):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # the handlers stay pytest's

    def command(argv, nodes):
        inventory = {"defaults": {"driver": {"version": "580"}}, "nodes": nodes}
        (tmp_path / "inventory.yaml").write_text(yaml.safe_dump(inventory))
        result = CliRunner().invoke(main, [*argv, "--json", "-i", tmp_path / "inventory.yaml"])
        return result.exit_code, json.loads(result.stdout)

    return command


@pytest.mark.parametrize("argv", COMMANDS, ids=lambda argv: argv[0])
def test_the_other_nodes_are_still_tried(run, played, argv):
    code, document = run(argv, {"a.invalid": UNSET, "b.invalid": {}})
    errors = {name: node["error"] for name, node in document["nodes"].items()}
    assert (code, played) == (1, [["b.invalid"]])
    assert errors["a.invalid"]["step"] == "read a secret"
    assert "UNSET_PASSWORD" in errors["a.invalid"]["cause"]
    assert errors["b.invalid"]["cause"] == "no route to host"


@pytest.mark.parametrize("argv", COMMANDS, ids=lambda argv: argv[0])
def test_a_run_in_which_every_node_lacks_one_is_refused(run, played, argv):
    code, document = run(argv, {"a.invalid": UNSET, "b.invalid": UNSET})
    assert (code, played) == (2, [])
    assert ["UNSET_PASSWORD" in error["message"] for error in document["errors"]] == [True]


def test_it_is_tried_once_and_fails_only_the_plays_that_need_it(tmp_path, played):
    password = {"command": ["sh", "-c", f"echo tried >> {tmp_path}/tries; exit 7"]}
    proxy = {"url": "http://proxy.invalid:3128", "username": "svc", "password": password}
    nodes = [Node(name="a", proxy=proxy), Node(name="b", proxy=proxy), Node(name="c")]
    with AnsibleEngine(2) as engine:
        for _ in range(2):
            outcomes = engine.call({node: AskQuestions({}) for node in nodes})
        # As for an unlock, which downloads nothing.
        engine.call({node: Unlock("run", returned=False) for node in nodes})
    assert [outcomes[name].failure.lacks_secret for name in "abc"] == [True, True, False]
    assert outcomes["b"].failure.cause == "the command sh exited 7"
    assert played == [["c"], ["c"], ["a", "b", "c"]]
    assert (tmp_path / "tries").read_text() == "tried\n"
