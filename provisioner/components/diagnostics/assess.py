"""The node can be tested as `health.diagnostics` asks, and has not failed its last test."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from provisioner.components import advice
from provisioner.components.dcgm import installation
from provisioner.components.diagnostics.facts import Diagnosis
from provisioner.components.facts import Facts
from provisioner.components.health.ignoring import unless_ignored
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Refusal

# Some GPUs skip a test every time, which is not worth a warning in every `check`.
_REMARKS_LAST = timedelta(hours=24)


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.health.enabled:
        yield from unless_ignored(node, _findings(node, facts))


def level_to_pass(node: Node, facts: Facts) -> int:
    """0 if the node returns to service without diagnostics."""
    if not node.health.enabled or _why_untestable(node, facts):
        return 0
    return node.health.diagnostics


def _why_untestable(node: Node, facts: Facts) -> str | None:
    if node.driver.owner in ("operator", "guest"):
        return "the host has no driver of its own"
    if node.hosts_virtual_machines:
        return "DCGM would keep the GPUs from virtual machines"
    if any(gpu.mig for gpu in facts.gpus.answering):
        return "DCGM does not test a node whose GPUs are divided by MIG"
    return None


def _findings(node: Node, facts: Facts) -> Iterator[Finding]:
    last = facts.diagnostics.last if facts.diagnostics else None
    if last and last.has_failed:
        yield _failure(last, facts)
    elif last and last.lines and _is_recent(last, facts):
        summary = f"`dcgmi diag -r {last.level}` found no hardware fault at {last.when}, but:"
        summary = advice.with_evidence(summary, last.lines)
        yield Finding("health.diagnostics_remarks", summary, "remarks", "none", "warning")

    level = node.health.diagnostics
    if not level:
        return
    if reason := _why_untestable(node, facts):
        summary = f"the node returns from a disruption without diagnostics, since {reason}"
        yield Finding("health.diagnostics_skipped", summary, "none", f"level {level}", "warning")
    elif facts.diagnostics is None:
        summary = "these facts do not tell whether the node has dcgmi"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
    elif not facts.diagnostics.has_dcgmi:
        yield _no_dcgmi(node, facts)


def _no_dcgmi(node: Node, facts: Facts) -> Finding:
    level = node.health.diagnostics
    summary = f"health.diagnostics is {level}, and the node has no dcgmi to pass it with"
    if not node.dcgm.enabled:
        summary += ": set dcgm.enabled: true, which installs NVIDIA's datacenter-gpu-manager-4"
    # With a fix, it does not keep the node from the very turn that would install DCGM.
    try:
        request = installation.request(node, facts)
    except Refusal:
        request = None  # the dcgm component says why
    return Finding(
        "health.diagnostics_missing", summary, "no dcgmi", "dcgmi", package_request=request
    )


def _failure(last: Diagnosis, facts: Facts) -> Finding:
    subject = f"GPU {', '.join(last.gpus)}" if last.gpus else "the node"
    summary = (
        f"{subject} failed `dcgmi diag -r {last.level}` at {last.when}: have it examined or "
        "replaced"
    )
    reports = facts.health.gpus if facts.health else ()
    serials = [
        f"GPU {report.address} has the serial {report.serial}"
        for report in reports
        if report.address in last.gpus and report.serial
    ]
    summary = advice.with_evidence(summary, [*last.lines, *serials])
    return Finding("health.diagnostics", summary, "failed", "passed", gpus=last.gpus)


def _is_recent(last: Diagnosis, facts: Facts) -> bool:
    age = datetime.fromisoformat(facts.host.journal.now) - datetime.fromisoformat(last.when)
    return age <= _REMARKS_LAST
