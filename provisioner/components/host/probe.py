"""What the node is, and what this tool has recorded on it."""

import os
import sys

from provisioner.remote import circumstances, journal, lease
from provisioner.remote.shell import Failure, Reply, read


def collect() -> Reply:
    if os.geteuid():
        raise Failure(
            "the probe is not running as root: check sudo for the SSH user, and `become` in a play"
        )
    return {
        "os_release": read("/etc/os-release") or read("/usr/lib/os-release") or "",
        "machine": os.uname().machine,
        "boot_id": circumstances.boot_id(),
        "python": sys.executable,
    }


def state() -> Reply:
    record = journal.load()
    attempts, unseen = record.get("failed_disruptions") or [], record.get("unseen_reboot")
    if unseen and unseen["boot_id"] != circumstances.boot_id():
        attempts = [*attempts, *unseen["attempts"]]
    passes = [entry for entry in record["entries"] if entry.get("changes")]
    return {
        **{name: record.get(name) for name in ("holds", "disrupted", "turn", "paused", "intent")},
        **{name: record.get(name) for name in ("gpus", "gate", "last_turn", "turn_failed")},
        # One that was tried on a node that has changed since says nothing about today's.
        "failed_disruptions": [
            attempt
            for attempt in attempts
            if attempt["files"] == circumstances.digest(with_boot=attempt["role"] != "reboot")
        ],
        "lock": lease.current(),
        "now": journal.now(),
        "recent": [
            {
                **{name: entry.get(name) for name in ("run", "command", "started", "outcome")},
                "ended": entry.get("ended"),
                **{name: entry[name] for name in ("plan", "follow_ups") if name in entry},
                "disruptions": [change.get("disruption") for change in entry["changes"]],
                "findings": [
                    id for change in entry["changes"] for id in change.get("findings", ())
                ],
            }
            for entry in passes[-20:]
            if entry.get("command") not in ("pause", "resume", "acknowledge")
        ],
    }


SECTIONS = {"host": collect, "state": state}
