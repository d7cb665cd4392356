"""Set up and start IMEX, mask it, or undo either. Each change is recorded before it is made."""

import re
import time
from typing import Any, Dict, List, Mapping, Optional

from provisioner.components.imex import probe
from provisioner.components.imex.probe import UNIT
from provisioner.packaging.node import claims
from provisioner.remote import journal
from provisioner.remote.shell import Failure, Reply, change, must, put, read, run
from provisioner.remote.units import do_not_start_at_boot, last_log_lines, start, start_at_boot

READY_SECONDS = 30


def run_service(
    nodes: List[str], settings: Dict[str, str], daemon: str, unmask: bool, check: bool
) -> Reply:
    """The daemon is stopped before its files change, so a kill never leaves it with old ones."""
    config = probe.config_path()
    present = probe.settings(read(config) or "")
    list_path = probe.node_list_path(present)
    listed = probe.addresses(read(list_path))
    wrong = {key: value for key, value in settings.items() if present.get(key) != value}
    was_running, was_enabled = _is_running(), _is_enabled()
    must_start = daemon == "restart" or (daemon == "start" and not was_running)

    def work() -> None:
        record = probe.recorded()
        record.setdefault("was_in_use", bool(listed) and (was_running or was_enabled))
        record["enabled"] = record.get("enabled", False) or not was_enabled
        if listed != nodes:
            record.setdefault("node_list", {"path": list_path, "text": read(list_path)})
        for key in wrong:
            record.setdefault("settings", {}).setdefault(key, present.get(key))
        _save(record)
        if unmask:
            must(["systemctl", "unmask", UNIT], 120)
            must(["systemctl", "daemon-reload"], 120)
            _save({**record, "masked": False})
        if daemon == "restart":
            _stop()
        if listed != nodes:
            put(list_path, "".join(f"{address}\n" for address in nodes).encode())
        _edit(config, wrong)
        if not _is_enabled():
            start_at_boot(UNIT)
        if must_start:
            _start(config)

    diff = [f"- mask of {UNIT}"] if unmask else []
    if listed != nodes:
        diff.append(f"~ {list_path}: {', '.join(nodes)}")
    diff += [f"~ {config}: {key}={value}" for key, value in wrong.items()]
    if not was_enabled:
        diff.append(f"+ start {UNIT} at boot")
    if must_start:
        diff.append(f"~ {daemon} {UNIT}")
    return change(diff, check, work)


def mask(check: bool) -> Reply:
    """systemd is not reloaded, since that can cut running containers off from their GPUs."""
    was_masked, was_running = probe.is_masked(), _is_running()

    def work() -> None:
        if not was_masked:
            _save({**probe.recorded(), "masked": True})
            must(["systemctl", "mask", "--no-reload", UNIT])
        _stop()

    diff = [] if was_masked else [f"+ mask of {UNIT}"]
    return change(diff + ([f"~ stop {UNIT}"] if was_running else []), check, work)


def undo(retire: bool, disown: List[str], check: bool) -> Reply:
    """A service that stays keeps its files, since its peers have the same."""
    record = probe.recorded()
    must_unmask = record.get("masked")
    is_ours_to_disable = record.get("enabled") or (retire and claims.of(probe.RECORD))

    def work() -> None:
        if retire:
            _stop()
        if must_unmask:
            must(["systemctl", "unmask", "--no-reload", UNIT])
        if is_ours_to_disable and _is_enabled():
            do_not_start_at_boot(UNIT)
        if retire:
            _restore_files(record)
        _save({})
        claims.drop(probe.RECORD, disown)

    diff = [f"~ stop {UNIT}"] if retire and _is_running() else []
    if must_unmask:
        diff.append(f"- mask of {UNIT}")
    if is_ours_to_disable and _is_enabled():
        diff.append(f"- start {UNIT} at boot")
    if record:
        diff.append(f"- our setup of {UNIT}")
    diff += [f"- record of {name}" for name in disown if name in claims.of(probe.RECORD)]
    return change(diff, check, work)


def _restore_files(record: Reply) -> None:
    if "node_list" in record:
        text = record["node_list"]["text"]
        put(record["node_list"]["path"], None if text is None else text.encode())
    _edit(probe.config_path(), record.get("settings", {}))


def _edit(config: str, values: Mapping[str, Optional[str]]) -> None:
    """Each value takes the place of its key's lines. None removes them."""
    text = read(config)
    if text is None or not values:
        return
    lines = text.splitlines()
    for key, value in values.items():
        places = [index for index, line in enumerate(lines) if re.match(f"{key}=", line)]
        lines = [line for index, line in enumerate(lines) if index not in places]
        if value is not None:
            lines.insert(places[0] if places else len(lines), f"{key}={value}")
    put(config, "".join(f"{line}\n" for line in lines).encode())


def _save(record: Dict[str, Any]) -> None:
    with journal.editing() as edited:
        edited.pop(probe.RECORD, None)
        if record:
            edited[probe.RECORD] = {**record, "version": 1}


def _is_enabled() -> bool:
    return run(["systemctl", "is-enabled", UNIT]).out.strip() == "enabled"


def _is_running() -> bool:
    unit = probe.unit_state()
    return unit is not None and (unit["ActiveState"] == "active" or probe.is_starting(unit))


def _stop() -> None:
    if _is_running():
        must(["systemctl", "stop", UNIT], 180)


def _start(config: str) -> None:
    """Its peers may not be up yet, so a daemon that still waits for them has not failed."""
    # The unit may have no time limit of its own. Its start goes on when this command is ended.
    start(UNIT, READY_SECONDS)
    deadline = time.monotonic() + READY_SECONDS
    while _is_running():
        if run(["nvidia-imex-ctl", "-c", config, "-q"]).rc == 0 or time.monotonic() > deadline:
            return
        time.sleep(0.5)
    raise Failure("\n".join([f"{UNIT} has ended", *last_log_lines(UNIT)]))
