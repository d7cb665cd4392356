"""The Xids and SXids in this boot's kernel log. Repeats are counted, and the last one is kept."""

import json
import re
from collections import Counter
from operator import itemgetter
from typing import Any, Dict, List, Tuple

from provisioner.remote import evidence
from provisioner.remote.shell import Reply, read, run

# Enough for any boot but one that floods its log, and few enough to be read in about a second.
JOURNAL_ENTRIES = 20000
_JOURNAL_SECONDS = 10
_BOOT_SECONDS = 1  # a log whose first stamp is below this has lost nothing

_STAMP = r"(?:\[ *\d+\.\d+\] (?:\[ *[TC]\d+\] )?)?"  # some kernels add the caller
# These words are longer than a process's name can be.
_NONFATAL_ON_NVLINK5 = r"(?:14[4-9]|150), (?:.|\n )*?Nonfatal +XC\d+ +i\d+ +Link"
# Any killed job logs this, and it would hide an earlier line that names a cause.
_PLAIN_CLEAN_UP = r"45, (?!.* caused by previous Xid)"
_XID = rf"NVRM: Xid \([^)\n]*\): (?!{_NONFATAL_ON_NVLINK5}|{_PLAIN_CLEAN_UP})\d+,"
# An SXid takes several lines, and only one of them says how grave it is.
_FATAL_SXID = r"nvidia-nvswitch\d+: SXid \([^)\n]*\): \d+, Fatal"
# A message's head, up to its code, and the whole message. Only its start counts, since users choose
# the names that other messages quote. dmesg indents the further lines of a message, so a name with
# a line break starts none either.
_MESSAGE = re.compile(rf"\n(?={_STAMP}({_XID}|{_FATAL_SXID}))(.*(?:\n .*)*)")
_DRIVER_LOADS = re.compile(rf"\n{_STAMP}NVRM: loading ")
# Under MIG, the bracket goes on after the address.
_ADDRESS_AND_CODE = re.compile(r"\((?:PCI:)?([0-9a-fA-F]+:[0-9a-fA-F:]+)[^)]*\): (\d+),")


def collect() -> Reply:
    """`error` says why nothing could be read, and `gap` why the start of the log could not."""
    ring = run(["dmesg", "--kernel"])
    # The ring buffer drops its oldest lines, and can be cleared.
    starts_at = _stamp_of(ring.out) if ring.out and not ring.rc else float("inf")
    text, error, gap = ring.out, "", ""
    if starts_at > _BOOT_SECONDS:
        earlier, gap = _from_journal(before=starts_at)
        text = earlier + text
        if ring.rc and (gap or not earlier):
            error = ring.tail(1) or f"dmesg has the exit code {ring.rc}"
        # No Xid is older than the driver, so only what came after its loading is missed.
        if _DRIVER_LOADS.search("\n" + text):
            gap = ""
        else:
            gap = gap or "the journal does not reach back to the loading of the driver either"
    booted = re.search(r"(?m)^btime (\d+)", read("/proc/stat") or "")
    return {
        "events": events_in(text),
        "booted": int(booted.group(1)) if booted else None,
        "error": error,
        "gap": gap,
    }


def events_in(log: str) -> List[Dict[str, Any]]:
    """One event for each device and code. What can tell of no fault is left out."""
    # There can be a million, so no loop of ours goes over them.
    messages = _MESSAGE.findall("\n" + log)
    counts = Counter(map(itemgetter(0), messages))
    events: Dict[Tuple[str, int], Dict[str, Any]] = {}
    for head, last in sorted(dict(messages).items(), key=lambda item: _stamp_of(item[1])):
        found = _ADDRESS_AND_CODE.search(head)
        if not found:
            continue
        # The driver leaves out the function, which is 0 for every GPU and switch.
        address, code = f"{found.group(1).lower()}.0", int(found.group(2))
        of_other_instances = events.get((address, code), {}).get("count", 0)
        events[address, code] = {
            "is_switch": "SXid" in head,
            "address": address,
            "code": code,
            "count": counts[head] + of_other_instances,
            "stamp": _stamp_of(last),
            "line": evidence.quoted([" ".join(last[last.index(head) :].split())])[0],
        }
    return list(events.values())


def _stamp_of(text: str) -> float:
    """In seconds since the boot."""
    found = re.match(r"\[ *(\d+\.\d+)\]", text)
    return float(found.group(1)) if found else 0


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
