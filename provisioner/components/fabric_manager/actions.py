"""Stop Fabric Manager, edit its file, reset the GPUs if asked, start it, and wait for it."""

import os
import re
import time
from typing import Dict

from provisioner.components.fabric_manager import probe
from provisioner.components.fabric_manager.probe import MODE, SOCKET, UNIT
from provisioner.components.persistence import actions as persistence
from provisioner.remote import files
from provisioner.remote.detach import detached
from provisioner.remote.gpu_users import holders
from provisioner.remote.shell import (
    Failure,
    Reply,
    change,
    make_folder,
    must,
    read,
    read_bytes,
    run,
)
from provisioner.remote.units import last_log_lines, show

READY_SECONDS = 120
_MODULES = ("mlx5_core", "ib_umad")


def configure(
    settings: Dict[str, str], nvlink5: bool, start: bool, reset: bool, check: bool
) -> Reply:
    path = probe.config_path()
    old = read_bytes(path)
    if old is None:
        raise Failure(f"{path} is missing: reinstall Fabric Manager's package")
    new = edited(old, settings)
    socket = settings.get(SOCKET)
    unit = show([UNIT]).get(UNIT, {})
    enable = unit.get("UnitFileState") == "disabled"
    socket_missing = bool(socket and not os.path.exists(socket))
    restart = start and (
        new != old or reset or socket_missing or unit.get("ActiveState") != "active"
    )
    load = nvlink5 and probe.needs_umad_now()
    diff = []
    if new != old:
        diff += [f"+ {key}={value}" for key, value in settings.items()]
    steps = {
        f"+ load {' and '.join(_MODULES)}": load,
        f"+ start {UNIT} at boot": enable,
        "~ reset the GPUs": reset and start,
        f"~ restart {UNIT}": restart,
    }
    diff += [step for step, is_due in steps.items() if is_due]

    def work() -> None:
        if reset:
            _refuse_holders()
        if load:
            must(["modprobe", "--all", *_MODULES], 120)
        if enable:
            must(["systemctl", "enable", "--no-reload", UNIT])
        if restart:
            must(["systemctl", "stop", UNIT], 300)
        try:
            files.swap(path, old, new)
            if socket:
                make_folder(os.path.dirname(socket))
            if reset and start:
                _reset()
        finally:
            if restart:
                run(["systemctl", "reset-failed", UNIT])
                run(["systemctl", "start", UNIT], 300)
        if restart:
            _verify()

    return change(diff, check, lambda: detached(work))


def edited(data: bytes, settings: Dict[str, str]) -> bytes:
    """The file with these settings, and every other byte as it was."""
    present = {MODE: "0", SOCKET: "", **probe.settings(data.decode("latin-1"))}
    for key, value in settings.items():
        if present[key] == value:
            continue
        line = f"{key}={value}".encode()
        data, found = re.subn(b"(?m)^" + key.encode() + b"=[^\r\n]*", line, data)
        if not found:
            if data and not data.endswith(b"\n"):
                data += b"\n"
            data += line + b"\n"
    return data


def _refuse_holders() -> None:
    names = {n for n in holders().values() if not n.startswith(("nvidia-persis", "nv-fabric"))}
    if names:
        raise Failure(f"the GPUs were not reset, since {', '.join(sorted(names))} has them open")


def _reset() -> None:
    was_active = run(["systemctl", "is-active", persistence.UNIT]).rc == 0
    if was_active:
        must(["systemctl", "stop", persistence.UNIT], 300)
    try:
        must(["nvidia-smi", "--gpu-reset"], 600)
    finally:
        if was_active:
            must(["systemctl", "start", persistence.UNIT], 300)


def _verify() -> None:
    await_ready()
    if run(["systemctl", "is-active", UNIT]).rc:
        raise Failure("\n".join(["Fabric Manager did not start:", *last_log_lines(UNIT)]))


def await_ready() -> None:
    """Training the links takes a while. Whether it succeeded is for the probe to judge."""
    deadline = time.monotonic() + READY_SECONDS
    while time.monotonic() < deadline and run(["systemctl", "is-active", UNIT]).rc == 0:
        values = probe.settings(read(probe.config_path()) or "")
        if values.get(MODE, "0") == "0":
            if not re.search("In Progress|Not Started", probe.query().out):
                return
        elif not values.get(SOCKET) or os.path.exists(values[SOCKET]):
            return
        time.sleep(2)
