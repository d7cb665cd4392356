"""Change a runtime's configuration so that it either works or is as it was."""

import re
import tempfile
import time
from functools import partial
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

from provisioner.components.runtime.probe import daemons
from provisioner.components.runtime.probe.containerd import complaint, dump_command
from provisioner.remote import created_files
from provisioner.remote.detach import detached
from provisioner.remote.files import decode, swap
from provisioner.remote.shell import Failure, Reply, change, put, run

RETURN_SECONDS = 60
Daemon = Dict[str, Any]


def activate(
    path: str, old: Optional[str], new: Optional[str], daemon: Daemon, check: bool
) -> Reply:
    diff = []
    if old != new or not _is_active(daemon):
        diff.append(f"~ {path}" if daemon["is_current"] else f"~ restart {daemon['unit']}")
    work = partial(_activate, path, decode(old), decode(new), daemon)
    return change(diff, check, lambda: detached(work))


def _activate(path: str, old: Optional[bytes], new: Optional[bytes], daemon: Daemon) -> None:
    if not _live(daemon):
        raise Failure(f"the runtime does not answer at {daemon['address']}, so nothing was changed")
    if new and new != old:
        created_files.note_write(path, old, new)
    if daemon["kind"] == "k0s":
        # k0s restarts containerd on any write, so the file is judged before it is in place.
        with tempfile.NamedTemporaryFile(suffix=".toml", dir="/run") as candidate:
            candidate.write(new or b"")
            candidate.flush()
            _dump(daemon["binary"], candidate.name)
        if not swap(path, old, new):
            _restart(daemon)
    else:
        validate = _validator(daemon)
        swap(path, old, new)
        try:
            validate()
        except Failure as error:
            put(path, old)
            raise Failure(f"{error}. {path} was restored, and nothing was restarted") from None
        if daemon["is_current"]:
            return
        _restart(daemon)

    if _wait(lambda: _is_active(daemon)):
        return
    put(path, old)
    _restart(daemon)
    state = "is running again" if _wait(lambda: bool(_live(daemon))) else "is STILL DOWN"
    raise Failure(
        f"{daemon['unit']} did not come back with the nvidia runtime. {path} was restored, and "
        f"the runtime {state}: see `journalctl -u {daemon['unit']}` on the node"
    )


def _live(daemon: Daemon) -> Optional[Reply]:
    return daemons.live(daemon["kind"], daemon["address"])


def _validator(daemon: Daemon) -> Callable[[], object]:
    """A test of the files on disk. It is made before the edit, and called after it."""
    binary, config = daemon["binary"], daemon["config"]
    if daemon["kind"] == "containerd":
        before = _dump(binary, config)
        return lambda: _compare(before, _dump(binary, config))
    arguments = {"docker": ["--validate", "--config-file", config], "crio": ["config"]}
    if daemon["kind"] in arguments:
        return lambda: _accepted([binary, *arguments[daemon["kind"]]])
    return lambda: None


def _dump(binary: str, config: str) -> str:
    return _accepted(dump_command(binary, config))


def _accepted(argv: List[str]) -> str:
    done = run(argv)
    if done.rc:
        raise Failure(f"{argv[0]} rejects the configuration: {complaint(done.err)}")
    return done.out


def _settings(dump: str) -> Set[Tuple[str, str, str]]:
    """Every setting that is not ours to change. An empty value is the same as none."""
    found, table = set(), ""
    for line in map(str.strip, dump.splitlines()):
        key, _, value = line.partition(" = ")
        if line.startswith("["):
            table = line
        elif value not in ("", '""', "''", "[]", "0", "false"):
            is_ours = re.search(r"\.runtimes\.nvidia[].]", table) or key == "default_runtime_name"
            if not is_ours and key not in ("imports", "enable_cdi"):
                found.add((table, key, value))
    return found


def _compare(before: str, after: str) -> None:
    if ".runtimes.nvidia]" not in after:
        raise Failure("containerd does not read the nvidia runtime from the new configuration")
    changed = sorted({f"{table} {key}" for table, key, _ in _settings(before) ^ _settings(after)})
    if changed:
        raise Failure("the edit would also change " + ", ".join(changed[:5]))


def _is_active(daemon: Daemon) -> bool:
    answer = _live(daemon)
    if not answer or answer["default"] != daemon["default"] or "nvidia" not in answer["options"]:
        return False
    return all(answer["options"]["nvidia"].get(k) == v for k, v in daemon["options"].items() if v)


def _restart(daemon: Daemon) -> None:
    run(["systemctl", "reset-failed", daemon["unit"]])
    # Docker takes new runtimes on a reload, which leaves its containers running.
    verb = "reload-or-restart" if daemon["kind"] == "docker" else "restart"
    run(["systemctl", verb, daemon["unit"]], 300)


def _wait(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + RETURN_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    return True
