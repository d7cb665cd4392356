"""Stop Fabric Manager, edit its file, reset the GPUs if asked, start it, and wait for it."""

import os
import re
import time
from typing import Dict

from provisioner.components.fabric_manager import probe as fabric
from provisioner.components.fabric_manager.probe import MODE, SOCKET, UNIT
from provisioner.components.gpus import probe as gpus
from provisioner.components.persistence import actions as persistence
from provisioner.remote import files
from provisioner.remote.detach import detached
from provisioner.remote.shell import Failure, Reply, make_folder, must, put, read, read_bytes, run
from provisioner.remote.units import last_words, show

READY_SECONDS = 120
_MODULES = ("mlx5_core", "ib_umad")


def converge(
    settings: Dict[str, str], nvlink5: bool, start: bool, reset: bool, check: bool
) -> Reply:
    path = fabric.config_path()
    old = read_bytes(path)
    if old is None:
        raise Failure(f"{path} is missing: reinstall Fabric Manager's package")
    new = edited(old, settings)
    ours = {fabric.MODULES_FILE: "".join(m + "\n" for m in _MODULES)} if nvlink5 else {}
    socket = settings.get(SOCKET)
    if socket is not None:
        ours[fabric.SOCKET_FOLDER] = f"d {os.path.dirname(socket)}\n" if socket else ""
    unit = show([UNIT]).get(UNIT, {})
    enable = unit.get("UnitFileState") == "disabled"
    deaf = bool(socket) and not os.path.exists(socket or "")
    restart = start and (new != old or reset or deaf or unit.get("ActiveState") != "active")
    load = nvlink5 and fabric.needs_umad_now()
    stale = any((read(name) or "") != text for name, text in ours.items())
    due = new != old or stale or enable or restart or load

    def work() -> Reply:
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
            for name, text in ours.items():
                put(name, text.encode() or None)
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
        return {"changed": True}

    return {"changed": due} if check or not due else detached(work)


def edited(data: bytes, settings: Dict[str, str]) -> bytes:
    present = {MODE: "0", SOCKET: "", **fabric.settings(data.decode("latin-1"))}
    for key, value in settings.items():
        if present[key] == value:
            continue
        line = f"{key}={value}".encode()
        data, found = re.subn(b"(?m)^" + key.encode() + b"=[^\r\n]*", line, data)
        if not found:
            data += b"\n" * (data[-1:] not in (b"", b"\n")) + line + b"\n"
    return data


def _refuse_holders() -> None:
    names = {n for n in gpus.holders().values() if not n.startswith(("nvidia-persis", "nv-fabric"))}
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
        raise Failure("\n".join(["Fabric Manager did not start:", *last_words(UNIT)]))


def await_ready() -> None:
    """Training the links takes a while. Whether it succeeded is for the probe to judge."""
    deadline = time.monotonic() + READY_SECONDS
    while time.monotonic() < deadline and run(["systemctl", "is-active", UNIT]).rc == 0:
        values = fabric.settings(read(fabric.config_path()) or "")
        if values.get(MODE, "0") == "0":
            if not re.search("In Progress|Not Started", fabric.query().out):
                return
        elif not values.get(SOCKET) or os.path.exists(values[SOCKET]):
            return
        time.sleep(2)
