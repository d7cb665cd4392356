"""Run `dcgmi diag`, which can take longer than a lock lasts or a connection stays up.

A detached process watches over it, and the controller asks for the result again and again. Each
question renews the lock, so the lock lapses if the controller dies, and that ends the diagnostics.
"""

import fcntl
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import IO, List, Optional

from provisioner.components.diagnostics.actions import record
from provisioner.components.diagnostics.actions.verdict import (
    BUSY,
    RUNNING,
    UNPROVEN,
    Gpu,
    Verdict,
    judge,
)
from provisioner.remote import gpu_users, lease
from provisioner.remote.shell import Output, Reply, explained, read

WATCHING = "/run/provisioner-diagnostics.lock"  # held by the watching process
ANSWER_SECONDS = 45
LOOK_SECONDS = 2.0
# On SIGTERM, dcgmi has the host engine stop the tests, and waits 25 s for that.
STOP_SECONDS = 30.0
_OWN_PROGRAMS = ("dcgmi", "nvvs")  # nvvs makes the tests, as a child of the host engine
_MAX_OUTPUT_BYTES = 4 << 20


def diagnose(run: str, attempt: str, level: int, limit: int, gpus: List[Gpu]) -> Reply:
    """Start the attempt of this name unless it has begun, and wait a while for its outcome."""
    lease.renew(run)
    deadline = time.monotonic() + ANSWER_SECONDS
    while True:
        with open(WATCHING, "w") as guard:
            # If it cannot be had, this attempt is running, or a dead run's is being stopped.
            if _try_to_lock(guard):
                known = record.attempt_named(attempt)
                if known:
                    return {"diagnosis": _ended(known)}
                record.begin(attempt, level)
                _start_watcher(run, attempt, level, limit, gpus)
        if time.monotonic() >= deadline:
            return {"diagnosis": {"outcome": RUNNING, "lines": []}}
        time.sleep(0.1)


def _try_to_lock(guard: IO[str]) -> bool:
    try:
        fcntl.flock(guard, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _ended(attempt: Reply) -> Reply:
    if attempt["outcome"] == RUNNING:
        cause = "it was cut off: the node rebooted, or the process that watched it was killed"
        return {"outcome": UNPROVEN, "lines": [cause]}
    return {"outcome": attempt["outcome"], "lines": attempt["lines"]}


def _start_watcher(run: str, attempt: str, level: int, limit: int, gpus: List[Gpu]) -> None:
    """The new process inherits the lock on WATCHING, and holds it until it has ended."""
    if os.fork():
        return
    try:
        os.setsid()
        signal.signal(signal.SIGHUP, lambda *_: None)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        try:
            verdict = _watch(run, level, limit, gpus)
        except Exception as error:
            verdict = Verdict(UNPROVEN, [f"it could not run: {explained(error)}"])
        record.end(attempt, level, verdict)
    finally:
        os._exit(0)


def _watch(run: str, level: int, limit: int, gpus: List[Gpu]) -> Verdict:
    # Ours has not started yet, so DCGM's test program counts as someone's job too.
    jobs = gpu_users.jobs(gpu_users.holders().values())
    if jobs:
        return _busy(jobs)
    deadline = time.monotonic() + limit
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            ["dcgmi", "diag", "-r", str(level), "-j"],
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            while not _ends_within(process, LOOK_SECONDS):
                if time.monotonic() >= deadline:
                    return Verdict(UNPROVEN, [f"it did not finish in {limit} s, and was stopped"])
                interruption = _interruption(run)
                if interruption:
                    return interruption
        finally:
            _stop(process)
        return judge(Output(process.returncode, _text(out), _text(err)), level, gpus)


def _interruption(run: str) -> Optional[Verdict]:
    lock = lease.current()
    if not lock or lock["token"] != run:
        return Verdict(UNPROVEN, ["it was stopped, since its run no longer held the node"])
    jobs = gpu_users.jobs(name for pid, name in gpu_users.holders().items() if _is_foreign(pid))
    return _busy(jobs) if jobs else None


def _busy(jobs: List[str]) -> Verdict:
    return Verdict(BUSY, [f"the GPUs are in use ({', '.join(jobs)})"])


def _is_foreign(pid: str) -> bool:
    """Whether a process is alive, and no part of the diagnostics, whose tests start programs."""
    while pid != "0":
        try:
            status = read(f"/proc/{pid}/stat")
        except OSError:
            status = None
        if not status:
            return False
        name, _, fields = status.partition("(")[2].rpartition(")")
        if name in _OWN_PROGRAMS:
            return False
        pid = fields.split()[1]
    return True


def _ends_within(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """SIGKILL alone would leave the tests running in the host engine."""
    if process.poll() is not None:
        return
    process.terminate()
    _ends_within(process, STOP_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _text(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read(_MAX_OUTPUT_BYTES).decode("utf-8", "replace")
