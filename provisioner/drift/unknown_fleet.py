"""Tells the monitoring that a run could not learn which nodes there are."""

import fcntl
import html
import os
from pathlib import Path

from provisioner.remote.shell import put, read
from provisioner.report import webhook
from provisioner.report.text import bounded

_METRIC = "provisioner_fleet_unknown"
_GAUGE = f"""\
# HELP {_METRIC} 1 if the last run could not learn the fleet from nodes_from.
# TYPE {_METRIC} gauge
{_METRIC} 1
"""


def mark_metrics(path: Path) -> None:
    """The rest of the file stays, and its timestamps age. The next whole run drops the mark."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        # Timers with different selections may share the file.
        fcntl.flock(folder, fcntl.LOCK_EX)
        lines = (read(str(path)) or "").splitlines()
        kept = "".join(f"{line}\n" for line in lines if _METRIC not in line)
        put(str(path), (kept + _GAUGE).encode())
    finally:
        os.close(folder)


def tell_failure(url: str, title: str, cause: str, marker: Path) -> None:
    """Once for each outage. `marker` is an empty file that exists while one has been told."""
    if not marker.exists():
        _post(url, f"{title}\nNo node was checked: {cause}")
        marker.touch(0o600)


def tell_recovery(url: str, title: str, marker: Path) -> None:
    if marker.exists():
        _post(url, f"{title}\nThe inventory can be read again.")
        marker.unlink()


def _post(url: str, text: str) -> None:
    # Slack reads <...> as a link or a mention.
    webhook.post(url, html.escape(bounded(text), quote=False))
