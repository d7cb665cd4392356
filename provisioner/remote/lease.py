"""The lock that one run holds on a node. It is a file, so it lasts across reboots."""

import fcntl
import os
import time
from typing import Any, Dict, Optional

from provisioner.remote import journal
from provisioner.remote.shell import LOCK_LOST, Failure, read

SECONDS = 300
# Held by detached work for as long as it runs, whatever became of the run that started it.
WORKING = "/run/provisioner.lock"
FILE = "lock.json"
_CLOCK_SLACK = 60


def _load() -> Optional[Dict[str, Any]]:
    lock = journal.load_document(FILE, {"token": str, "owner": str, "expires": int})
    if lock and not _has_whole_options(lock):
        raise journal.damaged(FILE)
    return lock


def _has_whole_options(lock: Dict[str, Any]) -> bool:
    renewed = lock.get("renewed", {"uptime": 0})
    if not (isinstance(renewed, dict) and isinstance(renewed.get("uptime"), int)):
        return False
    if not isinstance(renewed.get("extra", 0), int):
        return False
    return not lock.get("reboots_from") or isinstance(lock.get("back_by"), int)


def _boot_id() -> str:
    return (read("/proc/sys/kernel/random/boot_id") or "").strip()


def _remaining(lock: Dict[str, Any]) -> int:
    """The seconds for which the lock is still in force, even if the node's clock has been set."""
    renewed = lock.get("renewed") or {}
    length = SECONDS + int(renewed.get("extra", 0))
    if renewed.get("boot_id") == _boot_id():
        return length - int(time.monotonic() - renewed["uptime"])
    now = int(time.time())
    remaining: int = lock["expires"] - now
    if remaining > length + _CLOCK_SLACK:
        remaining = 0  # no run asks for so long, so the clock was wrong
    if lock.get("reboots_from") in (None, _boot_id()):
        return remaining
    # Nothing can renew the lock during a planned reboot, so its time starts again at the boot.
    booted = int(os.stat("/run/systemd/system").st_mtime)
    if booted <= min(lock["back_by"], now):
        return max(remaining, booted + SECONDS - now)
    return remaining


def _save(lock: Dict[str, Any], extra: int = 0) -> None:
    renewed = {"boot_id": _boot_id(), "uptime": int(time.monotonic())}
    if extra:
        renewed["extra"] = extra
    expires = int(time.time()) + SECONDS + extra
    journal.save_document(FILE, dict(lock, expires=expires, renewed=renewed))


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
    remaining = _remaining(lock) if lock else 0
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
        _save(dict(holder, version=journal.VERSION))
        return True


def renew(token: str, away: Optional[int] = None, extra: int = 0) -> None:
    """`away` is how long a reboot may now take; 0 once none is expected.

    The lock lasts for `extra` seconds longer than usual, until it is next renewed.
    """
    with journal.exclusive():
        lock = _load()
        if not lock or lock["token"] != token:
            raise Failure(
                "this run's lock expired or was broken, and another run took it", LOCK_LOST
            )
        if away is not None:
            back_by = int(time.time()) + SECONDS + away
            lock.update(reboots_from=_boot_id() if away else None, back_by=back_by)
        _save(lock, extra)


def is_held_by(token: str) -> bool:
    """Whether this run was the last to take the lock, even if that has expired since."""
    lock = _load()
    return lock is not None and lock["token"] == token


def release(token: str) -> None:
    with journal.exclusive():
        if is_held_by(token):
            journal.save_document(FILE, None)
