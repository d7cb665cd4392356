"""The fleet's state as a file for node_exporter's textfile collector."""

import fcntl
import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from provisioner.inventory.model import Inventory
from provisioner.model.finding import Impact
from provisioner.remote.shell import put, read
from provisioner.report.gpus import gpus_of
from provisioner.status import State, Status

# The labels of one sample, and its value.
_Sample = tuple[dict[str, str], float]
_NODE_SAMPLE = re.compile(r'provisioner_\w+\{node="(?P<node>[^"]+)"(,\w+="[^"]*")*\} \d+')
_FLEET_UNKNOWN = "provisioner_fleet_unknown"
_MARK = re.compile(_FLEET_UNKNOWN + r'\{selection="(?P<selection>[^"]+)"\} 1')
_MAX_LABEL_LENGTH = 64


def write(
    path: Path, inventory: Inventory, statuses: Sequence[Status], seconds: float, selection: str
) -> None:
    """Replace the file, and keep what it says of the inventory's other nodes and selections."""
    others = {node.name for node in inventory.managed} - {status.name for status in statuses}
    out_of_service = [node.name for node in inventory.nodes.values() if node.out_of_service]

    def updated(lines: list[str]) -> str:
        kept = [line for line in lines if _node_of(line) in others]
        still_unknown = _marked_selections(lines) - {selection}
        return text(statuses, seconds, out_of_service, kept) + _marks(still_unknown)

    _update(path, updated)


def mark_fleet_unknown(path: Path, selection: str) -> None:
    """Add the selection's mark, and keep the rest. Its own next `write` drops the mark."""

    def updated(lines: list[str]) -> str:
        kept = "".join(f"{line}\n" for line in lines if _FLEET_UNKNOWN not in line)
        return kept + _marks(_marked_selections(lines) | {selection})

    _update(path, updated)


def _update(path: Path, updated: Callable[[list[str]], str]) -> None:
    """Replace the file with the text that `updated` makes of its lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        # Timers with different selections may share the file.
        fcntl.flock(folder, fcntl.LOCK_EX)
        lines = (read(str(path)) or "").splitlines()
        put(str(path), updated(lines).encode())
    finally:
        os.close(folder)


def _marked_selections(lines: list[str]) -> set[str]:
    return {found["selection"] for line in lines if (found := _MARK.fullmatch(line))}


def _marks(selections: set[str]) -> str:
    if not selections:
        return ""
    meaning = "1 for each selection whose last run could not learn the fleet from nodes_from."
    samples: list[_Sample] = [({"selection": name}, 1) for name in sorted(selections)]
    return _gauge("fleet_unknown", meaning, samples, kept=())


def _node_of(line: str) -> str | None:
    found = _NODE_SAMPLE.fullmatch(line)
    return found["node"] if found else None


def text(
    statuses: Sequence[Status],
    seconds: float,
    out_of_service: Sequence[str] = (),
    kept: Sequence[str] = (),
) -> str:
    """`seconds` is how long the run took. `kept` are samples of other nodes, as lines."""
    now = int(time.time())
    states: list[_Sample] = []
    impacts: list[_Sample] = []
    for status in statuses:
        for state in get_args(State):
            states.append(({"node": status.name, "state": state}, int(status.state == state)))
        for impact in reversed(Impact):
            labels = {"node": status.name, "impact": str(impact)}
            impacts.append((labels, int(status.impact is impact)))
    checked: list[_Sample] = [({"node": status.name}, now) for status in statuses]
    excused: list[_Sample] = [({"node": name}, 1) for name in out_of_service]
    repairs = sum(len(status.done) for status in statuses)
    gauges: list[tuple[str, str, list[_Sample]]] = [
        ("node_impact", "1 for the impact of the node's worst error.", impacts),
        ("gpu_error", "1 for each error that names a GPU.", _gpu_errors(statuses)),
        ("node_state", "1 for the state that the node is in.", states),
        ("node_info", "1, with the node's versions as labels.", _versions(statuses)),
        ("finding", "1 for each finding of a node.", _findings(statuses)),
        ("node_checked_timestamp_seconds", "When a run last reported on the node.", checked),
        ("node_out_of_service", "1 for each node that the inventory has set aside.", excused),
        ("repairs", "Changes that the last run made.", [({}, repairs)]),
        ("last_run_timestamp_seconds", "When the last run ended.", [({}, now)]),
        ("last_run_duration_seconds", "How long it took.", [({}, round(seconds, 1))]),
    ]
    return "".join(_gauge(name, meaning, samples, kept) for name, meaning, samples in gauges)


def _versions(statuses: Sequence[Status]) -> list[_Sample]:
    """A node whose versions are not known has no series. What a node lacks is an empty label."""
    samples: list[_Sample] = []
    for status in statuses:
        if versions := status.versions:
            labels = {
                "node": status.name,
                "os": _label(versions.os),
                "kernel": _label(versions.kernel),
                "driver": _label(versions.driver_loaded or ""),
                "toolkit": _label(versions.toolkit or ""),
            }
            samples.append((labels, 1))
    return samples


def _findings(statuses: Sequence[Status]) -> list[_Sample]:
    # A node may have two findings with one id, but a series must not be listed twice.
    distinct = {
        (status.name, finding.id, finding.severity)
        for status in statuses
        for finding in status.findings
    }
    return [
        ({"node": node, "id": id, "severity": severity}, 1)
        for node, id, severity in sorted(distinct)
    ]


def _gpu_errors(statuses: Sequence[Status]) -> list[_Sample]:
    """A healthy GPU has no series. Of two errors with one id on a GPU, the worse counts."""
    samples: dict[tuple[str, str, str], _Sample] = {}
    for status in statuses:
        errors = [each for each in status.findings if each.severity == "error" and each.gpus]
        serials = {gpu.address: gpu.serial for gpu in gpus_of(status)} if errors else {}
        for error in errors:
            for address in error.gpus:
                labels = {
                    "node": status.name,
                    "gpu": _label(address),
                    "serial": _label(serials.get(address) or "unknown"),
                    "id": error.id,
                    "impact": str(error.impact),
                }
                samples.setdefault((status.name, labels["gpu"], error.id), (labels, 1))
    return list(samples.values())


def _label(text: str) -> str:
    """A node's text, without any character that means something in a metric or in an alert."""
    return re.sub(r"[^A-Za-z0-9:.+~-]", "_", text[:_MAX_LABEL_LENGTH])


def _gauge(name: str, meaning: str, samples: list[_Sample], kept: Sequence[str]) -> str:
    metric = f"provisioner_{name}"
    lines = [f"# HELP {metric} {meaning}\n", f"# TYPE {metric} gauge\n"]
    for labels, value in samples:
        # Names and ids have no character that would need escaping in a label.
        pairs = ",".join(f'{label}="{content}"' for label, content in labels.items())
        series = f"{metric}{{{pairs}}}" if labels else metric
        lines.append(f"{series} {value}\n")
    lines += [f"{line}\n" for line in kept if line.startswith(metric + "{")]
    return "".join(lines)
