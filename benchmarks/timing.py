"""Run a command, and measure its time and the memory of all of its processes."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
PROVISIONER = BIN / "provisioner"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(*argv: str | Path, memory: bool = False, **env: str) -> Cost:
    """Memory is the peak of the proportional set sizes, so shared pages count once."""
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.monotonic(), 0
        process = psutil.Popen(
            argv, env=os.environ | env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                family = {process, *process.children(recursive=True), *_ssh_masters()}
                peak = max(peak, sum(map(_size, family)))
            with suppress(psutil.TimeoutExpired):
                process.wait(1)
        code, seconds = process.wait(), time.monotonic() - start
        output.seek(0)
        if code:
            sys.exit(f"{argv[0]} exited {code}:\n{output.read()[-3000:]}")
    return Cost(seconds, peak / 1e6)


def _ssh_masters() -> list[psutil.Process]:
    """Ours, which detach from the process that started them."""
    return [
        process
        for process in psutil.process_iter(["name"])
        if process.info["name"] == "ssh" and "/provisioner-" in " ".join(process.cmdline())
    ]


def _size(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_full_info().pss)
    return 0


def say(work: str, figure: str) -> None:
    print(f"| {work} | {figure} |", flush=True)
