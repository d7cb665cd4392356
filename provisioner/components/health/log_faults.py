"""From the events in the kernel's log to faults, and to warnings of those that are none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from provisioner.components.health import xids
from provisioner.components.health.facts import HealthFacts, LogEvent
from provisioner.components.health.fault import (
    Fault,
    Remedy,
    evidence_line,
    few_lines,
    subject_with_verb,
)
from provisioner.components.health.signals import REBOOT_ACTIONS, RESET_ACTIONS
from provisioner.components.health.xids import Xid, XidClass
from provisioner.components.node import Node
from provisioner.model.fault_key import FaultKey
from provisioner.model.finding import Finding, Impact

# On a busy node programs fail all the time, so only recent failures are worth a warning.
RECENT = timedelta(hours=24)
_REMEDIES = {
    XidClass.RESET: Remedy.RESET,
    XidClass.REBOOT: Remedy.REBOOT,
    XidClass.SERVICE: Remedy.SERVICE,
}
_ENDED_BY_A_LINK = Xid((), "a job that an error of its link has ended", XidClass.APPLICATION)
_OUTLAST_A_RESET = (XidClass.REBOOT, XidClass.SERVICE)


def faults(node: Node, health: HealthFacts) -> Iterator[Fault]:
    for event, xid in _classified(node, health):
        if xid and xid.kind in _REMEDIES:
            name = _name(event)
            yield Fault(
                "health.sxid" if event.is_switch else "health.xid",
                FaultKey(event.address, health.serial_of(event.address), name),
                f"{xid.meaning} ({name})",
                _REMEDIES[xid.kind],
                Impact.DOWN,
                _quoted(event),
                event.when,
                is_logged=True,
                is_of_switch=event.is_switch,
            )


def warnings(node: Node, health: HealthFacts) -> Iterator[Finding]:
    of_programs, unknown = [], []
    for event, xid in _classified(node, health):
        if not xid:
            unknown.append(event)
        elif xid.kind is XidClass.APPLICATION and health.now - event.when <= RECENT:
            of_programs.append(event)
    if of_programs:
        advice = "which ends a program, and is no fault of the node: tell the job's owner"
        yield _warning("health.application", of_programs, health, advice)
    if unknown:
        advice = "which cannot be classed here: look it up in NVIDIA's catalogue of Xids"
        yield _warning("health.unknown_xid", unknown, health, advice)


def classify(event: LogEvent) -> Xid | None:
    """None if the table does not know it."""
    if event.is_switch:
        return xids.SWITCH_LOST if event.code in xids.SWITCH_LOST.codes else xids.PORT_LOST
    if event.code == xids.RECOVERY_ACTION:
        return _recovery_action(event.line)
    return xids.BY_CODE.get(event.code)


def _recovery_action(line: str) -> Xid | None:
    """The end of the line counts, since a process's name may come before it."""
    found = re.search(r" to 0x\w+ \(([^()]*)\)$", line)
    action = found[1].lower() if found else ""
    if action == "none":
        return Xid((), "no mark of the driver any more", XidClass.NOTICE)
    if re.fullmatch(REBOOT_ACTIONS, action):
        return Xid((), "been marked by the driver for a reboot", XidClass.REBOOT)
    if re.fullmatch(RESET_ACTIONS, action):
        return Xid((), "been marked by the driver for a reset", XidClass.RESET)
    return None


def _classified(node: Node, health: HealthFacts) -> Iterator[tuple[LogEvent, Xid | None]]:
    for event in sorted(health.events, key=lambda event: (event.address, event.code)):
        xid = classify(event)
        if cause := _unseen_cause(event, health):
            event = replace(event, code=cause)
            # Had one of NVLink 5's Xids been fatal, the driver would ask for a recovery too.
            xid = _ENDED_BY_A_LINK if cause in xids.NVLINK5 else xids.BY_CODE.get(cause)
        is_mended = event.was_reset and not (xid and xid.kind in _OUTLAST_A_RESET)
        if not is_mended and not is_ignored(node, _name(event)):
            yield event, xid


def _unseen_cause(event: LogEvent, health: HealthFacts) -> int | None:
    """The Xid that a clean-up names as its cause, if the log has no line of that."""
    found = re.search(r" caused by previous Xid (\d+)$", event.line)
    if event.code != xids.CLEAN_UP or not found:
        return None
    seen = {each.code for each in health.events if each.address == event.address}
    return None if int(found[1]) in seen else int(found[1])


def is_ignored(node: Node, name: str) -> bool:
    """`name` is such as `Xid 48`."""
    return any(name in (f"Xid {code}", f"SXid {code}") for code in node.health.ignore_xids)


def _name(event: LogEvent) -> str:
    return f"{'SXid' if event.is_switch else 'Xid'} {event.code}"


def _quoted(event: LogEvent) -> str:
    if event.count == 1:
        return event.line
    return f"{event.line} (the last of {event.count} in this boot)"


def _warning(id: str, events: list[LogEvent], health: HealthFacts, rest: str) -> Finding:
    addresses = tuple(dict.fromkeys(event.address for event in events))
    codes = ", ".join(dict.fromkeys(map(_name, events)))
    evidence = few_lines((event.address, _evidence(event, health)) for event in events)
    summary = "\n".join([f"{subject_with_verb(addresses)} logged {codes}, {rest}", *evidence])
    return Finding(id, summary, codes, "none", "warning", gpus=addresses)


def _evidence(event: LogEvent, health: HealthFacts) -> str:
    serial = health.serial_of(event.address)
    return evidence_line(event.address, serial, "logged", event.when, _quoted(event))
