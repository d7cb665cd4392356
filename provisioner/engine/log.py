"""Ansible's output for one run, kept on the controller."""

import os
import tempfile
import threading
import time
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
        self._handle = os.fdopen(descriptor, "w", buffering=1, errors="replace")
        self._turn = threading.Lock()

    def write(self, text: str) -> None:
        with self._turn:
            self._handle.write(f"{time.strftime('%H:%M:%S')} {text.strip()}\n")

    def close(self) -> None:
        self._handle.close()
