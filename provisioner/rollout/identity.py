"""Who and where this run is, and why it was started."""

import getpass
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import psutil

from provisioner.components.facts import Facts
from provisioner.components.host.facts import Lock


def _read(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text().strip()
    return ""


def _user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return str(os.getuid())


class Identity:
    def __init__(self, breaks_locks: bool = False, reason: str = "") -> None:
        self.breaks_locks = breaks_locks
        self.reason = reason  # the text of --reason
        self.token = secrets.token_hex(8)
        self.owner = f"{_user()}@{socket.gethostname()}, pid {os.getpid()}"
        self._boot_id = _read("/proc/sys/kernel/random/boot_id")
        namespace = Path("/proc/self/ns/pid")
        # Within this, process ids mean the same to every run.
        self._scope = f"{self._boot_id}/{namespace.stat().st_ino}" if namespace.exists() else ""

    def holder(self) -> dict[str, str]:
        return {"token": self.token, "owner": self.owner, "process": f"{self._scope}/{os.getpid()}"}

    def is_controller(self, facts: Facts) -> bool:
        """A boot id belongs to a kernel, so this holds from inside a container on the node too."""
        return facts.host.boot_id == self._boot_id

    def token_to_replace(self, lock: Lock | None) -> str | None:
        """That of another run's lock, if this run may take it."""
        if lock and lock.token != self.token and self.may_take(lock):
            return lock.token
        return None

    def may_take(self, lock: Lock) -> bool:
        """Our own lock, or that of a run on this machine that is known to have died."""
        if lock.token == self.token:
            return True
        return not lock.working and self.is_abandoned(lock)

    def is_abandoned(self, lock: Lock) -> bool:
        """Whether its run has died, or a person has said so."""
        return self.breaks_locks or self.has_died(lock)

    def has_died(self, lock: Lock) -> bool:
        """Whether the lock's run is known to have died."""
        if not lock.remaining:
            return True
        scope, _, pid = lock.process.rpartition("/")
        if not scope or scope != self._scope or not pid.isdigit():
            return False
        try:
            return bool(psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE)
        except psutil.Error as error:
            return isinstance(error, psutil.NoSuchProcess)
