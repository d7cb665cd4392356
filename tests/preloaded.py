"""Run the real command in a fork of a process that has imported it already.

Importing the command and loading Ansible take longer than the rest of a `check`, and the tests run
the command many hundreds of times. Each run is still a process of its own, with its own environment
and folder. A test that signals the command, gives it a terminal or looks at its processes starts it
afresh instead, and those tests prove that it starts, and starts and stops its own fork server.
"""

import atexit
import gc
import importlib
import io
import multiprocessing
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path

from provisioner import cli
from provisioner.engine import runner
from provisioner.engine.fork_server import ForkServer
from provisioner.model import explanations

TIME_LIMIT = 1500  # seconds
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["tests.preloading"])
_ONE_AT_A_TIME = threading.Lock()
_OF_ONE_PLAY = ("ANSIBLE_CONFIG", "ANSIBLE_SSH_ARGS")


def preload():
    gc.disable()
    # The command chooses its colours as it is imported, and no run here has a terminal.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as warnings:
        for module in pkgutil.walk_packages(cli.__path__, "provisioner.cli."):
            importlib.import_module(module.name)
    assert warnings.getvalue() == "", warnings.getvalue()
    explanations.everything()
    # A fork would copy every page that its collector visits.
    gc.freeze()
    gc.enable()


def run(argv, cwd, env, meanwhile=None):
    """Like `subprocess.run` of `provisioner`, with no input and its output captured as text.

    `meanwhile` is called again and again while the command runs. If it raises, that is killed.
    """
    with _ONE_AT_A_TIME:
        ansible = _shared_server()
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        ours, theirs = _PROCESSES.Pipe()
        borrowed = _BorrowedServer(ansible.address, theirs)
        arguments = ([str(word) for word in argv], cwd, env, out, err, borrowed)
        process = _PROCESSES.Process(target=_command, args=arguments)
        with _ONE_AT_A_TIME:
            process.start()
        theirs.close()
        try:
            # The pipe ends with the command.
            with ours, suppress(EOFError):
                while _awaited(ours, meanwhile):
                    ansible.ensure_running(ours.recv())
                    ours.send("running")
                raise subprocess.TimeoutExpired(argv, TIME_LIMIT)
        except BaseException:
            process.kill()
            raise
        finally:
            # Starting one process polls the others, and could take this one's exit code away.
            with _ONE_AT_A_TIME:
                process.join()
        return subprocess.CompletedProcess(argv, process.exitcode, out.read_text(), err.read_text())


def _awaited(pipe, meanwhile):
    """Whether the command says something, or ends, within the time limit."""
    if not meanwhile:
        return pipe.poll(TIME_LIMIT)
    deadline = time.monotonic() + TIME_LIMIT
    while time.monotonic() < deadline:
        meanwhile()
        if pipe.poll(0.1):
            return True
    return False


class _SharedServer:
    """The fork server of all runs. It is started anew for a run that sets Ansible up otherwise."""

    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="preloaded-", dir="/tmp"))
        self._server = ForkServer(self._folder)
        self._settings = None
        self.address = self._server.address
        atexit.register(shutil.rmtree, self._folder, ignore_errors=True)
        atexit.register(self._server.stop)

    def ensure_running(self, environment):
        # Each run names folders of its own for these two, and removes them at its end.
        folders = {
            "ANSIBLE_HOME": str(self._folder / "home"),
            "ANSIBLE_LOCAL_TEMP": str(self._folder / "tmp"),
        }
        config = Path(environment["ANSIBLE_CONFIG"]).read_text().splitlines()
        settings = [line for line in config if not line.startswith(("home =", "local_tmp ="))]
        settings += [
            f"{name}={value}"
            for name, value in sorted(environment.items())
            if value and name.startswith(("ANSIBLE_", "PYTHON")) and name not in _OF_ONE_PLAY
        ]
        with _ONE_AT_A_TIME:
            if settings != self._settings:
                self._server.stop()
                self._settings = settings
            self._server.ensure_running(environment | folders)


@cache
def _shared_server():
    return _SharedServer()


class _BorrowedServer:
    """Takes the place of a run's own fork server. The test's process keeps the real one."""

    _turn = threading.Lock()

    def __init__(self, address, pipe):
        self.address, self._pipe = address, pipe

    def ensure_running(self, environment):
        with self._turn:
            self._pipe.send(dict(environment))
            self._pipe.recv()

    def stop(self):
        """It is kept for the next run. Each play ends with its launcher."""


def _command(argv, cwd, env, out, err, server):
    with out.open("w") as stdout, err.open("w") as stderr:
        os.dup2(stdout.fileno(), 1)
        os.dup2(stderr.fileno(), 2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    runner.ForkServer = lambda folder: server
    sys.argv = ["provisioner", *argv]
    cli.main(prog_name="provisioner")
