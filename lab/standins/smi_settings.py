"""What nvidia-smi has set on a GPU, and what a reset, a boot or an idle moment makes of it."""

import json
import os
from pathlib import Path
from typing import Any

from machine import RUN, persistence_flag

INFOROMS = Path("/etc/lab/inforom")  # outlasts a boot


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}

    def get(self, name: str, otherwise: Any = None) -> Any:
        return self._values.get(name, otherwise)

    def set(self, **values: Any) -> None:
        self._values.update(values)
        self._path.parent.mkdir(exist_ok=True)
        scratch = self._path.with_suffix(f".{os.getpid()}")
        scratch.write_text(json.dumps(self._values))
        scratch.replace(self._path)


def inforom(slot: int) -> Store:
    """The ECC mode for the next start and, on Ampere, the MIG mode for it."""
    return Store(INFOROMS / f"{slot}.json")


def until_boot(slot: int) -> Store:
    """The modes in effect, once one has been changed, and the MIG instances."""
    return Store(RUN / f"modes-{slot}.json")


def while_persistent(slot: int) -> Store:
    """The power limit and the compute mode. Each spell of persistence mode has its own."""
    flag = persistence_flag(slot)
    if not flag.exists():
        return _Forgetful(RUN / "nothing")
    return Store(RUN / f"settings-{slot}-{flag.stat().st_mtime_ns}.json")


class _Forgetful(Store):
    def set(self, **values: Any) -> None:
        """The driver lets go of the GPU as nvidia-smi ends."""
