"""The Xids and SXids in this boot's kernel log. Repeats are counted, and the last one is kept."""

import json
import re
from typing import Any, Dict, List, Optional, Tuple

from provisioner.remote import evidence
from provisioner.remote.shell import Reply, read, run

# Enough for any boot but one that floods its log, and few enough to be read in about a second.
JOURNAL_ENTRIES = 20000
_JOURNAL_SECONDS = 10
_BOOT_SECONDS = 1  # a log whose first line is younger than this has lost nothing

# Only the start of a message counts, since users choose the names that other messages quote.
# dmesg indents the further lines of a message, so a name with a line break starts none either.
_FAULT = re.compile(
    r"\n(?:\[ *(\d+\.\d+)\] (?:\[ *[TC]\d+\] )?)?"
    r"((?:NVRM: Xid|nvidia-nvswitch\d+: SXid) \((?:PCI:)?([0-9a-fA-F]+:[0-9a-fA-F:]+)[^)\n]*\): "
    r"(\d+), (.*(?:\n .*)*))"
)
_NVLINK5_XIDS = {str(code) for code in range(144, 151)}
_NVLINK5_NONFATAL = re.compile(r"Nonfatal +XC\d+ +i\d+ +Link")  # longer than a process's name


def collect() -> Reply:
    """`error` says why nothing could be read, and `gap` why the start of the log could not."""
    ring = run(["dmesg", "--kernel"])
    starts_at = _start_of(ring.out) if ring.rc == 0 else float("inf")
    text, error, gap = ring.out, "", ""
    if starts_at > _BOOT_SECONDS:
        earlier, gap = _from_journal(before=starts_at)
        text = earlier + text
        if ring.rc and (gap or not earlier):
            error = ring.tail(1) or f"dmesg has the exit code {ring.rc}"
    booted = re.search(r"(?m)^btime (\d+)", read("/proc/stat") or "")
    return {
        "events": events_in(text),
        "booted": int(booted.group(1)) if booted else None,
        "error": error,
        "gap": gap,
    }


def events_in(log: str) -> List[Dict[str, Any]]:
    """One event for each device, code and gravity. `stamp` is in seconds since the boot."""
    counts: Dict[Tuple[str, str, Optional[bool]], int] = {}
    last = {}
    for stamp, message, device, code, detail in _FAULT.findall("\n" + log):
        is_fatal = None
        if not message.startswith("NVRM"):
            # An SXid takes several lines, and only one of them says how grave it is.
            if not detail.startswith(("Fatal", "Non-fatal")):
                continue
            is_fatal = detail.startswith("Fatal")
        elif code in _NVLINK5_XIDS:
            is_fatal = not _NVLINK5_NONFATAL.search(detail)
        key = (device, code, is_fatal)
        counts[key] = counts.get(key, 0) + 1
        last[key] = (stamp, message)
    return [
        {
            "is_switch": not message.startswith("NVRM"),
            # The driver leaves out the function, which is 0 for every GPU and switch.
            "address": f"{device.lower()}.0",
            "code": int(code),
            "is_fatal": is_fatal,
            "count": counts[device, code, is_fatal],
            "stamp": float(stamp or 0),
            "line": evidence.quoted([" ".join(message.split())])[0],
        }
        for (device, code, is_fatal), (stamp, message) in last.items()
    ]


def _start_of(log: str) -> float:
    if not log:
        return float("inf")  # it has been cleared
    first = re.match(r"\[ *(\d+\.\d+)\]", log)
    return float(first.group(1)) if first else 0


def _from_journal(before: float) -> Tuple[str, str]:
    """What the kernel's ring buffer has lost, as dmesg would print it, and why any is missing."""
    fields = "--output-fields=MESSAGE,_SOURCE_MONOTONIC_TIMESTAMP"
    # The driver logs an Xid as a warning, and an SXid as an error.
    matches = ["--dmesg", "--priority=warning", f"--lines={JOURNAL_ENTRIES}", "SYSLOG_FACILITY=0"]
    done = run(["journalctl", "--quiet", "--output=json", fields, *matches], _JOURNAL_SECONDS)
    if done.rc:
        return "", done.tail(1) or f"journalctl has the exit code {done.rc}"
    entries = done.out.split("\n")[:-1]
    lines = []
    for entry in map(json.loads, entries):
        stamp = int(entry.get("_SOURCE_MONOTONIC_TIMESTAMP") or 0) / 1e6
        message = entry.get("MESSAGE") or ""
        if isinstance(message, list):  # the journal's form for what is not text
            message = bytes(message).decode("utf-8", "replace")
        if stamp < before:
            lines.append(f"[{stamp:.6f}] " + message.replace("\n", "\n ") + "\n")
    gap = ""
    if len(entries) >= JOURNAL_ENTRIES:
        gap = f"only the journal's last {JOURNAL_ENTRIES} warnings of the kernel are read"
    return "".join(lines), gap
