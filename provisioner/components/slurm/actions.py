"""What the scheduler asks of a node: to run one of Slurm's commands, and when it booted."""

import os
from typing import List

from provisioner.remote.shell import Failure, Reply, read, run

# Longer than scontrol's own attempts to reach slurmctld and its backup, so that its error is seen.
COMMAND_SECONDS = 90


def run_command(argv: List[str]) -> Reply:
    # A drain's reason may have any character, and in the C locale Python 3.6 passes only ASCII.
    done = run([os.fsdecode(word.encode()) for word in argv], COMMAND_SECONDS)
    return {"changed": False, "output": {"rc": done.rc, "out": done.out, "err": done.err}}


def boot_time() -> Reply:
    for line in (read("/proc/stat") or "").splitlines():
        if line.startswith("btime "):
            return {"changed": False, "booted": int(line.split()[1])}
    raise Failure("/proc/stat does not tell when the node booted")
