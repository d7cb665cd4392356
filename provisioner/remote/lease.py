"""The lock that one run holds on a node. It is a file, so it lasts across reboots."""

import fcntl
import os
import time
from typing import Any, Dict, Optional

from . import journal
from .shell import Failure

SECONDS = 600
# Held by detached work for as long as it runs, whatever became of the run that started it.
WORKING = "/run/provisioner.lock"
_FILE = "lock.json"


def _load() -> Optional[Dict[str, Any]]:
    return journal.load_document(_FILE, {"token": str, "owner": str, "expires": int})


def work_in_progress() -> bool:
    if not os.path.exists(WORKING):
        return False
    with open(WORKING) as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def current() -> Optional[Dict[str, Any]]:
    """The lock, if it is in force."""
    lock, working = _load(), work_in_progress()
    remaining = lock["expires"] - int(time.time()) if lock else 0
    if remaining <= 0 and not working:
        return None
    lock = lock or {"token": "", "owner": "an earlier run"}
    return dict(lock, remaining=max(remaining, 0), working=working)


def take(holder: Dict[str, Any], replaces: Optional[str] = None) -> bool:
    """Take or extend the lock. `replaces` is the token of a run that is known to be dead."""
    with journal.exclusive():
        held = current()
        foreign = held and held["token"] != holder["token"]
        if held and foreign and (held["working"] or held["token"] != replaces):
            return False
        expires = int(time.time()) + SECONDS
        journal.save_document(_FILE, dict(holder, version=journal.VERSION, expires=expires))
        return True


def renew(token: str, seconds: Optional[int] = None) -> None:
    """Keep the lock for at least the usual time; with `seconds`, for exactly that much longer."""
    with journal.exclusive():
        lock = _load()
        if not lock or lock["token"] != token:
            raise Failure("this run's lock on the node expired, and another run took it")
        expires = int(time.time()) + SECONDS + (seconds or 0)
        if seconds is None:
            expires = max(expires, lock["expires"])
        journal.save_document(_FILE, dict(lock, expires=expires))


def release(token: str) -> None:
    with journal.exclusive():
        lock = _load()
        if lock and lock["token"] == token:
            journal.save_document(_FILE, None)
