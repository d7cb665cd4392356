"""The lock that one run holds on a node. It is a file, so it lasts across reboots."""

import fcntl
import os
import time
from typing import Any, Dict, Optional

from provisioner.remote import journal
from provisioner.remote.shell import Failure, read

SECONDS = 300
# Held by detached work for as long as it runs, whatever became of the run that started it.
WORKING = "/run/provisioner.lock"
_FILE = "lock.json"


def _load() -> Optional[Dict[str, Any]]:
    return journal.load_document(_FILE, {"token": str, "owner": str, "expires": int})


def _boot_id() -> str:
    return (read("/proc/sys/kernel/random/boot_id") or "").strip()


def _expiry(lock: Dict[str, Any]) -> int:
    """Nothing can renew the lock during a planned reboot, so its time starts again at the boot."""
    expires: int = lock["expires"]
    if lock.get("reboots_from") in (None, _boot_id()):
        return expires
    booted = int(os.stat("/run/systemd/system").st_mtime)
    return max(expires, booted + SECONDS) if booted <= lock["back_by"] else expires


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
    remaining = _expiry(lock) - int(time.time()) if lock else 0
    if remaining <= 0 and not working:
        return None
    lock = lock or {"token": "", "owner": "an earlier run"}
    return dict(lock, remaining=max(remaining, 0), working=working)


def take(holder: Dict[str, Any], replaces: Optional[str] = None) -> bool:
    """Take or extend the lock. `replaces` is the token of a run that is known to be dead."""
    with journal.exclusive():
        held = current()
        if held and held["token"] != holder["token"]:
            may_replace = held["token"] == replaces and not held["working"]
            if not may_replace:
                return False
        expires = int(time.time()) + SECONDS
        journal.save_document(_FILE, dict(holder, version=journal.VERSION, expires=expires))
        return True


def renew(token: str, away: Optional[int] = None) -> None:
    """`away` is how long a reboot may now take; 0 once none is expected."""
    with journal.exclusive():
        lock = _load()
        if not lock or lock["token"] != token:
            raise Failure("this run's lock expired or was broken, and another run took it")
        now = int(time.time())
        if away is not None:
            lock.update(reboots_from=_boot_id() if away else None, back_by=now + SECONDS + away)
        journal.save_document(_FILE, dict(lock, expires=now + SECONDS))


def release(token: str) -> None:
    with journal.exclusive():
        lock = _load()
        if lock and lock["token"] == token:
            journal.save_document(_FILE, None)
