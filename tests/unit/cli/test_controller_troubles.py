"""The real commands, where the controller or its monitoring is in trouble. No node answers.

A test whose name has a number, such as f08, is for that fault of the reference's rollout-faults.md.
"""

import errno
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.cli.nodes import apply as node_commands
from provisioner.cli.options import Options
from provisioner.engine import log
from provisioner.engine.runner import AnsibleEngine
from provisioner.report import webhook

NODES = {"a.invalid": {}, "b.invalid": {}}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Ansible is not started, and reports every node unreachable."""

    def play(self, folder, play, job, handle, is_over):
        for name in json.loads((folder / "inventory.json").read_text())["all"]["hosts"]:
            data = {"host": name, "res": {"msg": "no route to host"}}
            handle({"event": "runner_on_unreachable", "event_data": data, "stdout": "fatal"})

    def command(*argv, path=tmp_path / "inventory.yaml", **settings):
        inventory = {"defaults": {"driver": {"version": "580"}}, "nodes": NODES, **settings}
        path.write_text(yaml.safe_dump(inventory))
        return CliRunner().invoke(main, [*argv, "-i", path], catch_exceptions=False)

    monkeypatch.setattr(AnsibleEngine, "_run_here", play)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # the handlers stay pytest's
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return command


def cause(result):
    return json.loads(result.stdout)["nodes"]["a.invalid"]["error"]["cause"]


WINDS_DOWN = """
import os, signal, sys
from provisioner.cli import session
from provisioner.cli.streams import despite_lost_output
from provisioner.report.progress import Progress

def command():
    with session.interruptible(), session.winding_down(), Progress(session.ERR, "") as progress:
        sys.stdin.read()
        if sys.argv[1] == "ctrl-c":
            os.kill(os.getpid(), signal.SIGINT)
        progress("gpu01", "reboot")
        session.OUT.print("the report")
        open("finished", "w").close()
    return 0

sys.exit(despite_lost_output(command))
"""


@pytest.mark.parametrize(("how", "code"), [("ctrl-c", 130), ("the reader just ends", 1)])
def test_f07_work_goes_on_when_the_pipe_is_closed(tmp_path, how, code):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen([sys.executable, "-c", WINDS_DOWN, how], cwd=tmp_path, **pipes)
    process.stdout.close()
    process.stdin.close()
    assert (process.wait(), (tmp_path / "finished").exists()) == (code, True)


def test_loading_ansible_for_a_secret_prints_nothing():
    program = (
        "from provisioner.cli.streams import despite_lost_output\n"
        "despite_lost_output(lambda: __import__('ansible.parsing.vault') and 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, "failed to" in done.stderr) == (0, False), done.stderr


def test_f08_a_full_disk_under_the_log_loses_no_result(run, monkeypatch):
    monkeypatch.setattr(
        log.tempfile, "mkstemp", lambda *_: (os.open("/dev/full", os.O_WRONLY), "log")
    )
    assert cause(run("check", "--json")) == "no route to host"


def test_f15_a_full_temporary_folder_is_named(run, monkeypatch):
    write_text = Path.write_text

    def write_unless_temporary(path, text):
        if any(part.startswith("provisioner-") for part in path.parts):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_text(path, text)

    monkeypatch.setattr(Path, "write_text", write_unless_temporary)
    result = run("check", "--json")
    assert result.exit_code == 1
    assert "cannot be written in /" in cause(result) and "No space left" in cause(result)


@contextmanager
def receiver(monkeypatch, answer):
    """A webhook on loopback. `answer` is given each connection. Yields the request lines."""
    requests = []

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection:
                    time.sleep(0.05)  # until the whole request has arrived
                    requests.append(connection.recv(65536).decode().splitlines()[0])
                    answer(connection, requests[-1])

    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.getsockname()[1]}/secret")
        threading.Thread(target=serve, daemon=True).start()
        yield requests


def accept(connection, request):
    connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")


TELLS = {"drift": {"webhook": {"env": "HOOK"}}}


@pytest.mark.parametrize("status", [301, 302, 303])
def test_f11_a_redirect_is_a_failure_and_the_news_is_sent_again(run, monkeypatch, status):
    def redirect_once(connection, request):
        if len(requests) == 1:
            connection.sendall(f"HTTP/1.0 {status} Moved\r\nLocation: /moved\r\n\r\n".encode())
        else:
            accept(connection, request)

    with receiver(monkeypatch, redirect_once) as requests:
        assert f"the webhook answered {status}" in run("remediate", **TELLS).stderr
        run("remediate", **TELLS)
    assert requests == ["POST /secret HTTP/1.1"] * 2


def test_f20_a_receiver_that_trickles_is_given_up(run, monkeypatch):
    def trickle(connection, request):
        for byte in b"HTTP/1.0 200 OK\r\nServer: slow, and yet never silent for long\r\n\r\n":
            connection.sendall(bytes([byte]))
            time.sleep(0.1)

    monkeypatch.setattr(webhook, "DEADLINE_SECONDS", 0.5)
    with receiver(monkeypatch, trickle):
        assert "did not answer within 0.5 s" in run("remediate", **TELLS).stderr


def test_f20_another_spelling_of_the_path_shares_the_lock_and_the_state(run, monkeypatch, tmp_path):
    (tmp_path / "sibling").mkdir()
    other = tmp_path / "sibling/../inventory.yaml"
    with receiver(monkeypatch, accept) as requests:
        run("remediate", **TELLS)
        run("remediate", path=other, **TELLS)
        name = Options((tmp_path / "inventory.yaml",), None, False).label
        with (tmp_path / f"state/provisioner/{name}.lock").open() as guard:
            fcntl.flock(guard, fcntl.LOCK_EX)
            assert run("remediate", path=other, **TELLS).exit_code == 4
    assert len(requests) == 1


def test_the_webhooks_state_follows_a_link_that_moves(run, monkeypatch, tmp_path):
    link = tmp_path / "current"
    with receiver(monkeypatch, accept) as requests:
        for release in ("one", "two"):
            (tmp_path / release).mkdir()
            link.unlink(missing_ok=True)
            link.symlink_to(release)
            run("remediate", path=link / "inventory.yaml", **TELLS)
    assert len(requests) == 1


def test_a_limit_keeps_the_metrics_of_the_inventorys_other_nodes(run, tmp_path):
    def nodes_after(*argv, **settings):
        run("remediate", *argv, drift={"prometheus_file": "fleet.prom"}, **settings)
        lines = (tmp_path / "fleet.prom").read_text().splitlines()
        assert len(lines) == len(set(lines))
        return sorted(line.split('"')[1] for line in lines if line.endswith('"unreachable"} 1'))

    assert nodes_after("--limit", "a.invalid") == ["a.invalid"]
    assert nodes_after("--limit", "b.invalid") == ["a.invalid", "b.invalid"]
    assert nodes_after("--limit", "b.invalid") == ["a.invalid", "b.invalid"]
    retired = NODES | {"a.invalid": {"out_of_service": "RMA 4711"}}
    assert nodes_after("--limit", "b.invalid", nodes=retired) == ["b.invalid"]
    assert 'node_out_of_service{node="a.invalid"} 1' in (tmp_path / "fleet.prom").read_text()


@pytest.mark.parametrize("command", ["validate", "remediate"])
def test_disruptive_repairs_without_a_window_get_a_warning(run, command):
    warning = "drift.repair: warning: disrupts nodes only within rollout.window"
    assert warning in run(command, drift={"repair": "restart"}).stderr
    assert warning not in run(command, drift={"repair": "safe"}).stderr
    with_window = {"drift": {"repair": "reboot"}, "rollout": {"window": {"days": ["sun"]}}}
    assert warning not in run(command, **with_window).stderr


def test_a_node_that_is_out_of_service_is_listed_apart(run):
    nodes = NODES | {"b.invalid": {"out_of_service": "RMA [b]4711"}}
    document = json.loads(run("check", "--json", nodes=nodes).stdout)
    assert list(document["nodes"]) == ["a.invalid"]
    assert document["out_of_service"] == {"b.invalid": "RMA [b]4711"}
    assert "b.invalid  out of service\n  reason  RMA [b]4711" in run("check", nodes=nodes).stdout
    alone = run("check", "--limit", "b.invalid", nodes=nodes)
    assert (alone.exit_code, "out_of_service" in alone.stderr) == (2, True)


@pytest.mark.parametrize(
    ("typed", "reason"), [(False, None), (True, "no reason is given"), (4711, "4711"), (None, None)]
)
def test_out_of_service_takes_what_people_type(run, typed, reason):
    result = run("validate", "--json", nodes={"a.invalid": {"out_of_service": typed}})
    assert json.loads(result.stdout)["nodes"]["a.invalid"]["out_of_service"] == reason


def test_yes_alone_permits_no_disruption(run, monkeypatch):
    granted = []
    monkeypatch.setattr(
        node_commands, "converge", lambda _, given: granted.append(str(given.level))
    )
    run("apply", "--yes")
    run("apply", "--yes", "--allow", "restart")
    run("apply", "--yes", rollout={"allow": "reboot"})
    assert granted == ["safe", "restart", "reboot"]
