"""Whose drain a node has. Its reason is all that Slurm keeps of that. See docs/formats.md."""

import re
from datetime import UTC, datetime

from provisioner.rollout.schedulers.protocol import Quarantine
from provisioner.rollout.schedulers.slurm_text import SlurmNode

# Without accounting, a reason outlasts its drain, and Slurm keeps it when it next drains the node
# by itself, as for a failed epilog. That drain must not look like ours.
LIFTED = "resumed by provisioner; for any later fault see slurmctld.log"
# Slurm adds these to a reason by itself. Whatever else is added makes the drain someone else's.
_ADDITIONS = r"(?: : (?:Not responding|reboot issued|reboot complete|reboot timed out))*"
_TURN = re.compile(r"provisioner: maintenance \([^()]*\)" + _ADDITIONS)
_RESERVATION = re.compile(r"provisioner: about to quarantine \(([^()]*)\)" + _ADDITIONS)
_QUARANTINE = re.compile(r"provisioner: quarantine since (\S+) \(([^()]*)\)" + _ADDITIONS)
_SLURMS_OWN = re.compile(r"(?:Not responding|Node unexpectedly rebooted)" + _ADDITIONS)
# Slurm's accounting keeps 255 bytes of a reason, which our words and its additions share with this.
_MAX_DETAIL_BYTES = 190
_POWER_FLAGS = frozenset({"POWER_DOWN", "POWERING_DOWN", "POWERED_DOWN", "POWER_UP", "POWERING_UP"})


def for_turn(owner: str, reason: str) -> str:
    """The user's reason is inside the parentheses, so that every release knows the drain."""
    detail = f"{owner}: {reason}" if reason else owner
    return f"provisioner: maintenance ({_detail(detail)})"


def for_reservation(run: str) -> str:
    return f"provisioner: about to quarantine ({_detail(run)})"


def for_quarantine(reason: str, since: datetime) -> str:
    stamp = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return f"provisioner: quarantine since {stamp} ({_detail(reason)})"


def _detail(text: str) -> str:
    """One line, without what would end it early or split a record of Slurm's accounting."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    line = " ".join(printable.translate(str.maketrans("()|", "[]/", "\"'\\")).split())
    if len(line.encode()) <= _MAX_DETAIL_BYTES:
        return line
    return line.encode()[: _MAX_DETAIL_BYTES - 3].decode(errors="ignore") + "..."


def is_of_a_turn(node: SlurmNode) -> bool:
    return _match(_TURN, node) is not None


def reserved_by(node: SlurmNode) -> str | None:
    found = _match(_RESERVATION, node)
    return found[1] if found else None


def quarantine_of(node: SlurmNode) -> Quarantine | None:
    found = _match(_QUARANTINE, node)
    return Quarantine(found[2], found[1], is_in_force=True) if found else None


def has_only_slurms_reason(node: SlurmNode) -> bool:
    """It is drained under the reason that Slurm gave it when it fell silent or rebooted."""
    return _match(_SLURMS_OWN, node) is not None


def _match(pattern: re.Pattern[str], node: SlurmNode) -> re.Match[str] | None:
    return pattern.fullmatch(node.reason) if "DRAIN" in node.state else None


def is_to_be_rebooted(node: SlurmNode) -> bool:
    return "REBOOT_REQUESTED" in node.state or "REBOOT_ISSUED" in node.state


def slurms_own_plan(node: SlurmNode) -> str | None:
    """What Slurm is about to do to the node, whatever its drain."""
    if is_to_be_rebooted(node):
        return "`scontrol reboot` is pending for it"
    if not _POWER_FLAGS.isdisjoint(node.state):
        # A drain would also requeue a job that waits for the node to power up.
        return f"Slurm's power saving has it as {node.described}"
    if node.resumes_at:
        return f"Slurm will resume it by itself at {node.resumes_at:%Y-%m-%d %H:%M} UTC"
    return None
