"""Start DCGM's services and see them answer, or undo that."""

import time
from typing import Dict, List

from provisioner.components.dcgm import probe
from provisioner.packaging.node import claims
from provisioner.remote import dcgm_names, journal
from provisioner.remote.shell import Failure, Reply, change, must, run
from provisioner.remote.units import do_not_start_at_boot, last_log_lines, show, start_at_boot

READY_SECONDS = 60


def run_services(enable: List[str], start: List[str], restart: List[str], check: bool) -> Reply:
    """systemd is never reloaded, since that can cut running containers off from their GPUs."""
    states = show([*enable, *start, *restart])
    to_enable = [unit for unit in enable if states[unit]["UnitFileState"] != "enabled"]
    verbs = {unit: "start" for unit in start if not _is_running(states[unit])}
    verbs.update(dict.fromkeys(restart, "restart"))

    def work() -> None:
        for unit in to_enable:
            # Recorded first, or a kill would leave it enabled as if by someone else.
            noted = {"was_running": _is_running(states[unit])}
            _record({unit: noted, **probe.recorded_units()})
            start_at_boot(unit)
        for unit in dcgm_names.UNITS:
            if unit in verbs:
                run(["systemctl", "reset-failed", unit])
                must(["systemctl", verbs[unit], unit], 180)
                _await_answer(unit)

    diff = [f"+ start {unit} at boot" for unit in to_enable]
    return change(diff + [f"~ {verb} {unit}" for unit, verb in verbs.items()], check, work)


def undo(stop: List[str], disable: List[str], disown: List[str], check: bool) -> Reply:
    states = show([*stop, *disable]) if stop or disable else {}
    recorded = probe.recorded_units()
    to_stop = [unit for unit in stop if unit in states and _is_running(states[unit])]
    enabled = [unit for unit in disable if states.get(unit, {}).get("UnitFileState") == "enabled"]

    def work() -> None:
        for unit in to_stop:
            must(["systemctl", "stop", unit], 180)
        for unit in enabled:
            do_not_start_at_boot(unit)
        _record({unit: noted for unit, noted in recorded.items() if unit not in disable})
        claims.drop(probe.RECORD, disown)

    diff = [f"~ stop {unit}" for unit in to_stop]
    diff += [f"- start {unit} at boot" for unit in disable if unit in enabled or unit in recorded]
    diff += [f"- record of {name}" for name in disown if name in claims.of(probe.RECORD)]
    return change(diff, check, work)


def _is_running(state: Dict[str, str]) -> bool:
    return state["ActiveState"] == "active"


def _record(units: Dict[str, Dict[str, bool]]) -> None:
    with journal.editing() as record:
        record.pop(probe.RECORD, None)
        if units:
            record[probe.RECORD] = {"version": 1, "units": units}


def _await_answer(unit: str) -> None:
    """Both units count as started before their programs listen."""
    deadline = time.monotonic() + READY_SECONDS
    while True:
        reply = probe.ask_engine() if unit in probe.UNITS["engine"] else probe.ask_exporter(unit)
        has_ended = run(["systemctl", "is-active", unit]).rc != 0
        if not (reply["error"] or has_ended):
            return
        if has_ended or time.monotonic() > deadline:
            what = "has ended" if has_ended else f"does not work after {READY_SECONDS} s"
            lines = [f"{unit} {what}", reply["error"], *last_log_lines(unit)]
            raise Failure("\n".join(filter(None, lines)))
        time.sleep(0.5)
