"""Run a command, and measure its time and what all of its processes cost this machine."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
PROVISIONER = BIN / "provisioner"
_JOIN_AND_RUN = 'echo $$ > "$0/cgroup.procs" && exec "$@"'


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # 0 unless it was asked for
    output: str


def measure(*argv: str | Path, memory: bool = False, **env: str) -> Cost:
    """Memory is the peak of the proportional set sizes, so shared pages count once."""
    with tempfile.TemporaryFile("w+") as output, _cgroup() as cgroup:
        start, peak = time.monotonic(), 0
        process = subprocess.Popen(
            ["sh", "-c", _JOIN_AND_RUN, cgroup, *argv],
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        while memory and process.poll() is None:
            sampled = time.thread_time()
            peak = max(peak, sum(map(_size, _members(cgroup))))
            # As often as a twentieth of one core allows.
            pause = 20 * (time.thread_time() - sampled)
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(pause, 0.05))
        code, seconds = process.wait(), time.monotonic() - start
        output.seek(0)
        if code:
            sys.exit(f"{argv[0]} exited {code}:\n{output.read()[-3000:]}")
        counters = dict(line.split() for line in (cgroup / "cpu.stat").read_text().splitlines())
        return Cost(seconds, int(counters["usage_usec"]) / 1e6, peak / 1e6, output.read())


@contextmanager
def _cgroup() -> Iterator[Path]:
    """It counts what a parent's accounts miss: ssh's masters and the fork server's plays."""
    mounts = psutil.disk_partitions(all=True)
    root = next(mount.mountpoint for mount in mounts if mount.fstype == "cgroup2")
    cgroup = Path(tempfile.mkdtemp(prefix="provisioner-bench-", dir=root))
    try:
        yield cgroup
    finally:
        (cgroup / "cgroup.kill").write_text("1")
        while "populated 1" in (cgroup / "cgroup.events").read_text():
            time.sleep(0.05)
        cgroup.rmdir()


def _members(cgroup: Path) -> list[int]:
    return [int(pid) for pid in (cgroup / "cgroup.procs").read_text().split()]


def _size(pid: int) -> int:
    with suppress(psutil.Error):
        return int(psutil.Process(pid).memory_full_info().pss)
    return 0


def say(work: str, figure: str) -> None:
    print(f"| {work} | {figure} |", flush=True)
