import json
import os
import shutil
import signal
import sys
import time
from datetime import datetime
from unittest import mock

import pytest
from click.testing import CliRunner

from tests.compatibility import internals
from tests.compatibility.comparing import differences
from tests.compatibility.releases import HERE, RECORDED_FOLDER, copy_case, read


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in `tmp_path`, and returns its result in the form of a recording."""
    monkeypatch.chdir(tmp_path)
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.getsignal(number) for number in numbers}

    def run(*argv):
        with mock.patch.dict(os.environ):
            done = CliRunner().invoke(internals.COMMAND, argv, catch_exceptions=False)
        result = {"argv": list(argv), "exit": done.exit_code}
        if done.stdout.startswith("{"):
            result["json"] = json.loads(done.stdout.replace(str(tmp_path), RECORDED_FOLDER))
        return result

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def replay(run):
    """Runs a recorded command again, and requires the recorded result."""

    def replay(recording):
        result = run(*recording["argv"])
        assert list(differences(recording, result)) == [], recording["argv"]
        return result

    return replay


@pytest.fixture
def set_clock(monkeypatch):
    real_time, real_gmtime = time.time, time.gmtime

    def set_clock(seconds):
        offset = seconds - real_time()
        monkeypatch.setattr(time, "time", lambda: real_time() + offset)
        monkeypatch.setattr(time, "gmtime", lambda at=None: real_gmtime(at or time.time()))

    return set_clock


@pytest.fixture
def node(tmp_path, monkeypatch, set_clock):
    """Brings a recorded node back, with its inventory, journal and lock, at the recorded time."""

    def node(case):
        copy_case(case, tmp_path)
        facts, folder = read(case / "gpu01.json"), tmp_path / "on-the-node"
        folder.mkdir()
        for name in ("journal.json", "lock.json"):
            if (case / name).exists():
                shutil.copy(case / name, folder)
        set_clock(datetime.fromisoformat(facts["probe"]["state"]["now"]).timestamp())
        standin = internals.Node(folder, facts)
        standin.attach(monkeypatch)
        return standin

    return node


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Puts a kubectl and a helm on PATH that answer from a file, and returns that file."""

    def cluster(answers):
        folder = tmp_path / "programs"
        folder.mkdir()
        script = f"#!{sys.executable} -IS\n" + (HERE / "cluster_programs.py").read_text()
        for name in ("kubectl", "helm"):
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
        (folder / "answers.json").write_text(json.dumps(answers))
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
        return folder / "answers.json"

    return cluster
