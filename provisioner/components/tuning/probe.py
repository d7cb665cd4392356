"""The GPUs' settings, and what sets them at boot: read only for `tuning` and `init --discover`."""

import re
from typing import Dict, List, Optional

from provisioner.components.gpus.probe import as_argument, query_by_address
from provisioner.components.tuning.actions import record
from provisioner.remote.boot_files import others_commands
from provisioner.remote.boot_unit import TUNING
from provisioner.remote.shell import Reply

_FIELDS = {
    "power_limit": "power.limit",
    "default_power_limit": "power.default_limit",
    "min_power_limit": "power.min_limit",
    "max_power_limit": "power.max_limit",
    "compute_mode": "compute_mode",
    "ecc": "ecc.mode.pending",
    "current_ecc": "ecc.mode.current",
}
# In dmon and pmon, -c is a count.
_COMMAND = r"nvidia-smi\b(?![^|;&]* [dp]mon\b)[^|;&]* (?:{})[ =]+([^\s;|&]+)[^|;&]*"
_INDICES = re.compile(r""" (?:-i|--id)[ =]+["']?(\d+(?:,\d+)*)["']?(?:\s|$)""")
_SETTERS = {
    "power_limit": re.compile(_COMMAND.format("-pl|--power-limit")),
    "compute_mode": re.compile(_COMMAND.format("-c|--compute-mode")),
}
_COMPUTE_MODES = {"0": "DEFAULT", "2": "PROHIBITED", "3": "EXCLUSIVE_PROCESS"}


def collect(is_wanted: bool = False) -> Reply:
    ours = record.load()
    is_in_use = is_wanted or bool(ours)
    return {
        "record": ours,
        "boot_fault": TUNING.fault(record.script(ours)),
        "other_setters": other_setters() if is_in_use else {},
        "reading": read_gpus() if is_in_use else None,
    }


def read_gpus() -> Reply:
    rows, error = query_by_address(list(_FIELDS.values()))
    gpus = {
        address: {name: _argument(row.get(field)) for name, field in _FIELDS.items()}
        for address, row in rows.items()
    }
    return {"gpus": gpus, "error": error}


def _argument(printed: Optional[str]) -> Optional[str]:
    return None if printed is None else as_argument(printed)


def other_setters() -> Dict[str, Reply]:
    """For each setting, the first unit, rule or script of someone else's that sets it at boot."""
    found: Dict[str, Reply] = {}
    for path, line in others_commands(TUNING.name):
        for setting, pattern in _SETTERS.items():
            for command in pattern.finditer(line):
                value = _spelt_out(setting, command.group(1))
                setter = found.setdefault(setting, {"path": path, "value": value, "indices": []})
                if setter["value"] == value:
                    setter["indices"] = _with_indices(setter["indices"], command.group())
    return found


def _with_indices(indices: Optional[List[int]], command: str) -> Optional[List[int]]:
    """None stands for every GPU, and is also the answer where a command does not spell them out."""
    named = _INDICES.search(command)
    if indices is None or not named:
        return None
    return sorted({*indices, *map(int, named.group(1).split(","))})


def _spelt_out(setting: str, argument: str) -> Optional[str]:
    """None for anything but a plain value, such as a script's variable."""
    argument = argument.strip("'\"")
    if setting == "power_limit":
        return as_argument(argument + " W") if re.fullmatch(r"\d+(\.\d+)?", argument) else None
    mode = _COMPUTE_MODES.get(argument, argument.upper())
    return mode if mode in _COMPUTE_MODES.values() else None


SECTIONS = {"tuning": collect}
