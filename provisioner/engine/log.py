"""What Ansible and the hooks say in one run, kept on the controller."""

import os
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

KEPT = 50


def state_folder() -> Path:
    return Path(
        os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "provisioner"
    )


class Log:
    def __init__(self) -> None:
        folder = state_folder() / "logs"
        prefix = time.strftime("%Y%m%dT%H%M%S-")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for old in sorted(folder.glob("*.log"))[: 1 - KEPT]:
                old.unlink(missing_ok=True)
            descriptor, name = tempfile.mkstemp(".log", prefix, folder)
        except OSError:
            # A read-only home is no reason not to check a fleet.
            descriptor, name = tempfile.mkstemp(".log", f"provisioner-{prefix}")
        self.path = Path(name)
        self._handle = os.fdopen(descriptor, "wb", buffering=0)
        self._turn = threading.Lock()

    def write(self, text: str) -> None:
        """What a full disk has no room for is lost. That is no reason to stop work on a node."""
        line = f"{time.strftime('%H:%M:%S')} {text.strip()}\n"
        with self._turn, suppress(OSError):
            self._handle.write(line.encode(errors="replace"))

    def close(self) -> None:
        with suppress(OSError):
            self._handle.close()
