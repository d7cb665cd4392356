"""Disruptions that cannot help are taken out of a plan, with the reason."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.host.journal import FailedDisruption
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Trait
from provisioner.model.fix import Fix


def without_useless(node: Node, facts: Facts, findings: Sequence[Finding]) -> list[Finding]:
    """The findings, less the fixes that have failed before or that the node would not survive."""
    return _without_doomed_reboots(_without_repeats(node, facts, findings))


def situation(node: Node, facts: Facts) -> str:
    """A digest of the settings and packages. The node itself knows whether its files changed."""
    console = node.secure_boot.model_dump(mode="json")
    stated = [node.intent, console, facts.packages.installed]
    return hashlib.sha256(json.dumps(stated, sort_keys=True).encode()).hexdigest()[:32]


def still_in_force(node: Node, facts: Facts, findings: Sequence[Finding]) -> list[FailedDisruption]:
    """The failed attempts whose finding is still there, on a node that has not changed since."""
    present = {finding.id for finding in findings if not finding.has(Trait.GPU_FAULT)}
    return [
        attempt
        for attempt in facts.host.journal.failed_disruptions
        if attempt.finding in present and attempt.situation == situation(node, facts)
    ]


def _without_repeats(node: Node, facts: Facts, findings: Sequence[Finding]) -> list[Finding]:
    failed = {(a.step, a.finding): a for a in still_in_force(node, facts, findings)}
    kept, notes = [], {}
    for finding in findings:
        fix = finding.fix
        if fix and finding.disruption and (attempt := failed.get((fix.step, finding.id))):
            kept.append(_without_fix(finding))
            notes[fix.step] = _repeated(fix, attempt)
        else:
            kept.append(finding)
    return [*kept, *notes.values()]


def _repeated(fix: Fix, attempt: FailedDisruption) -> Finding:
    summary = (
        f'"{fix.summary()}" did not clear {attempt.finding} at {attempt.when}, and nothing that '
        "matters has changed since: remove the cause, or apply with --retry"
    )
    return Finding(
        "rollout.repeated",
        summary,
        attempt.when,
        "a change on the node",
        withholding_reason="repeated",
    )


def _without_doomed_reboots(findings: Sequence[Finding]) -> list[Finding]:
    """A change of driver counts as a reboot: its GPUs work again only after one."""
    obstacles = ", ".join(dict.fromkeys(f.id for f in findings if f.forbids_reboot))
    if not obstacles or not any(map(_needs_reboot, findings)):
        return list(findings)
    summary = f"no reboot or change of driver is made until {obstacles} is mended"
    return [
        *(_without_fix(finding) if _needs_reboot(finding) else finding for finding in findings),
        Finding(
            "rollout.reboot_withheld", summary, obstacles, "mended", withholding_reason="doomed"
        ),
    ]


def _needs_reboot(finding: Finding) -> bool:
    return finding.fix is not None and finding.disruption == Disruption.REBOOT


def _without_fix(finding: Finding) -> Finding:
    return replace(
        finding, fix=None, package_request=None, disruption=Disruption.SAFE, fix_was_withheld=True
    )
