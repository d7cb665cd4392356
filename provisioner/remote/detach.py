"""Run work that must finish even if the SSH connection or the controller goes away."""

import fcntl
import json
import os
import signal
from typing import Callable

from provisioner.remote import lease
from provisioner.remote.shell import Failure, outcome


def detached(work: Callable[[], object]) -> None:
    """Wait for the work, and raise its failure if it has one."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        try:
            os.close(reading)
            os.setsid()
            signal.signal(signal.SIGHUP, lambda *_: None)
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(nowhere, descriptor)
            with open(lease.WORKING, "w") as guard:
                fcntl.flock(guard, fcntl.LOCK_EX)
                result = outcome(lambda: {"result": work()})
            with os.fdopen(writing, "w") as pipe:
                json.dump(result, pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        text = pipe.read()
    if not text:
        raise Failure("the step's process on the node was killed")
    reply = json.loads(text)
    if reply.get("failed"):
        raise Failure(reply["msg"], reply.get("kind", ""))
