"""systemd units. Their environment and command lines can hold secrets, so little is passed on."""

import glob
import os
import re
from typing import Dict, List, Optional, Sequence

from provisioner.remote import evidence
from provisioner.remote.shell import Output, Reply, change, must, run

FOLDER = "/etc/systemd/system"
_PROPERTIES = "Id,LoadState,ActiveState,UnitFileState,NeedDaemonReload,Result"


def show(names: Sequence[str], extra: str = "") -> Dict[str, Dict[str, str]]:
    """The properties of those units that exist."""
    if not os.path.exists("/run/systemd/system"):
        return {}
    text = must(["systemctl", "show", f"--property={_PROPERTIES},{extra}".rstrip(","), *names])
    units = [dict(re.findall(r"(?m)^(\w+)=(.*)$", block)) for block in text.split("\n\n")]
    units = [unit for unit in units if unit.get("LoadState", "not-found") != "not-found"]
    # systemd remembers this until a reload, which is never done idly. `is-enabled` reads the disk.
    switchable = [unit for unit in units if unit.get("UnitFileState") in ("enabled", "disabled")]
    if switchable:
        states = run(["systemctl", "is-enabled", *(unit["Id"] for unit in switchable)]).out.split()
        for unit, state in zip(switchable, states):
            unit["UnitFileState"] = state
    for unit in units:
        # A unit that systemd keeps restarting is never `failed` for long, but its result stays.
        if unit["ActiveState"] != "active" and unit.get("Result", "success") != "success":
            unit["log"] = "\n".join(last_log_lines(unit["Id"]))
    return {unit["Id"]: unit for unit in units}


def last_log_lines(unit: str) -> List[str]:
    """What the unit logged when it last ran or, if that is nothing, what systemd said of it."""
    journal = ["journalctl", "--quiet", "--lines=20", "--output=cat"]
    shown = run(["systemctl", "show", "--property=InvocationID,InactiveExitTimestamp", unit]).out
    values = dict(re.findall(r"(?m)^(\w+)=(.+)$", shown))
    said = ""
    if "InvocationID" in values:
        said = run([*journal, "_SYSTEMD_INVOCATION_ID=" + values["InvocationID"]]).out
    # What a busy journal reads only after the unit has ended lacks that id.
    if not said and "InactiveExitTimestamp" in values:
        since = "--since=" + values["InactiveExitTimestamp"]
        said = run([*journal, since, "_SYSTEMD_UNIT=" + unit]).out
    said = said or run([*journal, "--unit", unit]).out
    return evidence.quoted(said.splitlines(), most=3)


def exec_lines(name: str) -> List[str]:
    """The unit's ExecStart values as written, drop-ins included, in order."""
    text = re.sub(r"\\\n\s*", " ", run(["systemctl", "cat", name]).out)
    return re.findall(r"(?m)^[ \t]*ExecStart[ \t]*=[ \t]*(.*?)[ \t]*$", text)


def option(argv: List[str], names: str) -> Optional[str]:
    found = re.search(rf" (?:{names})[= ](\S+)", " ".join(argv))
    return found.group(1) if found else None


def enable(unit: str, check: bool) -> Reply:
    is_enabled = run(["systemctl", "is-enabled", unit]).rc == 0
    diff = [] if is_enabled else [f"+ start {unit} at boot"]
    return change(diff, check, lambda: start_at_boot(unit))


def start_at_boot(unit: str) -> None:
    # A reload can cut running containers off from their GPUs, and the next boot needs none.
    must(["systemctl", "enable", "--no-reload", unit])


def do_not_start_at_boot(unit: str) -> None:
    must(["systemctl", "disable", "--no-reload", unit])


def stop_and_disable(names: Sequence[str]) -> None:
    must(["systemctl", "disable", "--now", "--no-reload", *names], 300)


def start(unit: str, seconds: int, verb: str = "start") -> Output:
    """Earlier failures are forgotten first, or systemd's limit on starts could refuse it."""
    run(["systemctl", "reset-failed", unit])
    return run(["systemctl", verb, unit], seconds)


def boot_links(unit: str, wanted_by: str = "*", folder: str = FOLDER) -> List[str]:
    """The links that enable a unit, found without starting a process. Names may be globs."""
    return glob.glob(os.path.join(folder, f"{wanted_by}.wants", unit))
