"""IMEX's files, its unit, what its daemon says of the domain, and what this tool has done to it."""

import glob
import os
import re
import socket
import time
from typing import Dict, List, Optional

from provisioner.packaging.node import claims
from provisioner.remote import evidence, journal, units
from provisioner.remote.shell import Reply, read, run

RECORD = "imex"  # in the journal, and the setting that its package is claimed for
UNIT = "nvidia-imex.service"
CMD_ENABLED_KEY = "IMEX_CMD_ENABLED"
CMD_SOCKET_KEY = "IMEX_CMD_UNIX_DOMAIN_PATH"
_NODE_LIST = "IMEX_NODE_CONFIG_FILE"
_SLURM_CONFIGS = ("/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf")
_TABLE_SECONDS = 60  # it asks every peer, and some may not answer


def collect(is_wanted: bool = False, is_discovering: bool = False) -> Reply:
    """It starts no process, unless IMEX is asked about or there is something of ours to undo."""
    packages, record = claims.of(RECORD), recorded()
    service = None
    if is_wanted or is_discovering or packages or record:
        service = _service(asks_daemon=is_wanted or is_discovering)
        if is_discovering:
            service["own_addresses"] = list(filter(_is_local, service["nodes"]))
    return {"our_packages": packages, "record": record, "service": service}


def _service(asks_daemon: bool) -> Reply:
    unit = unit_state()
    config = config_path()
    text = read(config)
    # Only three settings are reported, since the rest of the file may hold TLS keys.
    values = settings(text or "")
    list_path = node_list_path(values)
    is_running = unit is not None and unit["ActiveState"] == "active"
    return {
        "unit": unit,
        "is_masked": is_masked(),
        "has_own_unit_file": _has_own_unit_file(),
        "config": config,
        "settings": None if text is None else values,
        "list_path": list_path,
        "nodes": addresses(read(list_path)),
        "is_list_newer": unit is not None and is_running and _is_newer(list_path, unit),
        "has_socket": os.path.exists(values.get(CMD_SOCKET_KEY, "")),
        "table": _table(config) if is_running and asks_daemon else None,
        "has_channel": bool(glob.glob("/dev/nvidia-caps-imex-channels/channel*")),
        "has_slurm_plugin": any(map(_names_slurm_plugin, _SLURM_CONFIGS)),
    }


def recorded() -> Reply:
    record: Reply = journal.load().get(RECORD, {})
    return record


def unit_state() -> Optional[Dict[str, str]]:
    return units.show([UNIT], "SubState,ExecMainStartTimestampMonotonic").get(UNIT)


def is_starting(unit: Dict[str, str]) -> bool:
    """After an unclean end, the daemon does not finish starting until its peers have connected."""
    return unit.get("SubState") == "start"


def is_masked() -> bool:
    """On the disk. systemd learns of a change only when it is reloaded."""
    return os.path.realpath(os.path.join(units.FOLDER, UNIT)) == os.devnull


def _has_own_unit_file() -> bool:
    """A site's own unit lies where the mask would go, and systemctl does not replace it."""
    return os.path.isfile(os.path.join(units.FOLDER, UNIT))


def config_path() -> str:
    lines = units.exec_lines(UNIT)
    argv = lines[-1].split() if lines else []
    named = (units.option(argv, "-c|--config") or "").strip("\"'")
    return named if named.startswith("/") else "/etc/nvidia-imex/config.cfg"


def settings(text: str) -> Dict[str, str]:
    return dict(
        re.findall(rf"(?m)^({CMD_ENABLED_KEY}|{CMD_SOCKET_KEY}|{_NODE_LIST})=[ \t]*(\S*)", text)
    )


def node_list_path(values: Dict[str, str]) -> str:
    return values.get(_NODE_LIST) or "/etc/nvidia-imex/nodes_config.cfg"


def addresses(text: Optional[str]) -> List[str]:
    lines = [line.strip() for line in (text or "").splitlines()]
    return [line for line in lines if line and not line.startswith("#")]


def _is_newer(path: str, unit: Dict[str, str]) -> bool:
    """Whether the file was written after the daemon had started."""
    if not os.path.exists(path):
        return False
    running_for = time.monotonic() - int(unit["ExecMainStartTimestampMonotonic"]) / 1e6
    return time.time() - os.path.getmtime(path) < running_for


def _table(config: str) -> Reply:
    done = run(["nvidia-imex-ctl", "-c", config, "-N"], _TABLE_SECONDS)
    error = " ".join(evidence.quoted(done.tail(1).splitlines())) if done.rc else ""
    # Only the list of nodes and the matrix are needed, and not the legend above them.
    return {"out": done.out[max(0, done.out.rfind("Nodes:")) :], "error": error}


def _names_slurm_plugin(path: str) -> bool:
    return bool(re.search(r"(?mi)^\s*SwitchType\s*=\s*switch/nvidia_imex", read(path) or ""))


def _is_local(address: str) -> bool:
    """Only an address of this node can be bound. Nothing is sent."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as unused:
            unused.bind((address, 0))
    except (OSError, TypeError, ValueError):
        return False
    return True


SECTIONS = {"imex": collect}
