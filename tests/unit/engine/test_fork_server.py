"""The plays of one run share a loaded Ansible, and nothing else. None of them reaches a node."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from provisioner.components.node import Node
from provisioner.engine.fork_server import ForkServer
from provisioner.engine.runner import AnsibleEngine, Play
from provisioner.model.secrets import Secret

NODE = Node(name="unused.invalid")


@pytest.fixture(scope="module")
def engine():
    with AnsibleEngine(1) as engine:
        yield engine


def evaluate(engine, expression, give_up=lambda: False, **variables):
    """What a play makes of the expression. It comes back as the cause of a failure."""
    task = {"fail": {"msg": f"{{{{ {expression} }}}}"}}
    play = json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}])
    return engine.run(Play(play), {NODE: variables}, "probe", give_up=give_up)[
        NODE.name
    ].failure.cause


def program_of_a_play(engine):
    return evaluate(engine, "lookup('pipe', 'tr -c -d [:print:] < /proc/$PPID/cmdline')")


def servers_of(process):
    """Another test's child may have ended without being waited for."""
    living = [child for child in process.children() if not has_ended(child)]
    return [child for child in living if "provisioner.engine.forking" in child.cmdline()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def test_plays_are_forked_from_one_server_and_from_a_new_one_after_a_reaping(engine):
    assert "provisioner.engine.forking" in program_of_a_play(engine)
    [first] = servers_of(psutil.Process())
    program_of_a_play(engine)
    assert servers_of(psutil.Process()) == [first]
    engine.reap()
    assert has_ended(first)
    assert "provisioner.engine.forking" in program_of_a_play(engine)


def test_a_play_runs_without_a_server(monkeypatch):
    monkeypatch.setattr(ForkServer, "ensure_running", lambda *_: None)
    with AnsibleEngine(1) as engine:
        assert "provisioner.engine.launch" in program_of_a_play(engine)


@pytest.mark.parametrize(("task", "exit_code"), [("debug", 0), ("fail", 2)])
def test_the_launcher_exits_as_ansible_playbook_would(engine, tmp_path, task, exit_code):
    program_of_a_play(engine)
    [server] = servers_of(psutil.Process())
    [address] = [word for word in server.cmdline() if word.endswith("/fork-server")]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [{task: {"msg": "done"}}]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    argv = [sys.executable, "-m", "provisioner.engine.launch", address, tmp_path / "play.yml"]
    # The server has ansible-runner's callback, which writes its events there.
    env = {**os.environ, "AWX_ISOLATED_DATA_DIR": str(tmp_path)}
    done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == exit_code, done.stdout + done.stderr


def test_plays_side_by_side_have_their_own_variables_and_events(engine):
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda word: evaluate(engine, "word", word=word), "abc")
    assert list(answers) == ["a", "b", "c"]


def test_a_later_play_has_its_own_environment_and_is_given_its_secret(engine, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "first")
    assert evaluate(engine, "lookup('env', 'AWS_REGION')") == "first"
    monkeypatch.setenv("AWS_REGION", "second")
    assert evaluate(engine, "lookup('env', 'AWS_REGION')") == "second"
    monkeypatch.setenv("PASSWORD", "hunter2")
    assert evaluate(engine, "password | upper", password=Secret(env="PASSWORD")) == "HUNTER2"


def test_what_a_play_prints_is_copied_to_no_stdout_file(engine):
    artifacts = evaluate(engine, "lookup('pipe', 'ls $AWX_ISOLATED_DATA_DIR')").split()
    assert "command" in artifacts and "stdout" not in artifacts


def test_a_play_that_is_given_up_ends(engine, tmp_path):
    started, released = tmp_path / "started", tmp_path / "released"
    waiting = f"touch {started}; until [ -e {released} ]; do sleep 0.1; done"
    try:
        evaluate(engine, "lookup('pipe', waiting)", give_up=started.exists, waiting=waiting)
        [server] = servers_of(psutil.Process())
        until(lambda: not server.children())
    finally:
        released.touch()


CONTROLLER = """
import sys
from provisioner.components.node import Node
from provisioner.engine.runner import AnsibleEngine, Play

AnsibleEngine(1).run(Play("- hosts: nobody"), {Node(name="unused.invalid"): {}}, "probe")
print(flush=True)
sys.stdin.read()
"""


def test_the_server_ends_with_a_controller_that_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # The engine cannot remove its folder, and would not make it under pytest's long path.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        env = {**os.environ, "TMPDIR": scratch}
        with subprocess.Popen([sys.executable, "-c", CONTROLLER], env=env, **pipes) as controller:
            controller.stdout.readline()
            [server] = servers_of(psutil.Process(controller.pid))
            controller.kill()
        until(lambda: has_ended(server))


def test_a_play_sleeps_while_it_waits_for_a_free_fork(engine):
    """The first node has the only fork, and reads how often the play has woken since it started."""
    # The lookup's parent is the worker, and the worker's is the play.
    wakings = "sleep 0.4; grep ^voluntary /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/status"
    task = {"fail": {"msg": "{{ lookup('pipe', wakings) }}"}}
    play = json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}])
    hosts = {Node(name=name): {"wakings": wakings} for name in ("first.invalid", "second.invalid")}
    outcomes = engine.run(Play(play), hosts, "probe")
    assert int(outcomes["first.invalid"].failure.cause.split()[-1]) < 200


def test_a_play_may_open_enough_files_for_its_forks():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    try:
        with AnsibleEngine(200) as engine:
            assert evaluate(engine, "lookup('pipe', 'ulimit -n')") == "3200"
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_play_that_breaks_down_names_a_limit_of_open_files_that_is_too_low(engine, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (10, 10))
    [outcome] = engine.run(Play("- {hosts: nobody}"), {NODE: {}}, "probe").values()
    assert "allows 10 open files, which may be too few for --forks 1" in outcome.failure.cause
