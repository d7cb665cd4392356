"""Whether the tool may work on this node at all."""

from collections.abc import Iterator, Mapping
from typing import Literal

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding
from provisioner.packaging.distributions import DISTRIBUTIONS, MACHINES, REFUSED, find


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    distribution = find(facts.host.os)
    if not distribution or facts.host.machine not in MACHINES:
        observed = f"{facts.host.os} on {facts.host.machine}"
        wanted = f"{', '.join(DISTRIBUTIONS)}, on {' or '.join(MACHINES)}"
        summary = f"{observed} is not supported, so nothing is changed. Supported: {wanted}"
        if reason := REFUSED.get(facts.host.os):
            summary = f"{observed} is not supported, so nothing is changed. {reason}"
        yield Finding("system.unsupported", summary, observed, wanted, blocks=True)
    elif not distribution.kernel_line(facts.boot.next):
        wanted = ", ".join(line.name for line in distribution.kernels)
        summary = (
            f"kernel {facts.boot.next} is not supported on {facts.host.os}, so nothing is changed. "
            f"Supported: {wanted}, on {' or '.join(MACHINES)}"
        )
        yield Finding("system.unsupported", summary, facts.boot.next, wanted, blocks=True)
    elif node.os and not f"{facts.host.os}.".startswith(f"{node.os}."):
        summary = (
            f"runs {facts.host.os}, but the inventory says {node.os}: is this the right machine?"
        )
        yield Finding("system.os", summary, facts.host.os, node.os, blocks=True)
    elif not facts.gpus.pci:
        summary = "no NVIDIA GPU is on the PCI bus, so nothing is changed"
        yield Finding("gpus.none", summary, "0", str(node.gpus.count or "1 or more"), blocks=True)
    elif lock := facts.host.lock:
        until = "its package work ends" if lock.working else "it ends or its lock expires"
        summary = f"another run holds the node ({lock.owner}): try again when {until}"
        observed = f"{lock.owner}, for up to {lock.remaining} s more"
        yield Finding("lock.held", summary, observed, "no lock", blocks=True, waits=True)


def left_behind(facts: Facts, has_work: bool) -> Iterator[Finding]:
    """What a person or an earlier run has said of the node."""
    is_unfinished = bool(facts.host.journal.turn) or facts.host.disrupted
    if is_unfinished:
        summary = "a rollout took the node out of service, and has not returned it: apply again"
        yield Finding("rollout.unfinished", summary, "out of service", "in service")
    if pause := facts.host.journal.paused:
        summary = described_pause(pause)
        holds_work_back = has_work or is_unfinished
        severity: Literal["error", "warning"] = "error" if holds_work_back else "warning"
        yield Finding(
            "rollout.paused",
            summary,
            "paused",
            "resumed",
            severity,
            blocks=True,
            waits=holds_work_back,
        )


def described_pause(pause: Mapping[str, str]) -> str:
    return f"paused by {pause['owner']} at {pause['since']}: {pause['reason']}"
