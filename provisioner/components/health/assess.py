"""Every GPU is healthy, or its fault has a finding and the next repair."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from provisioner.components.boot import reboot
from provisioner.components.facts import Facts
from provisioner.components.health import ladder, log_faults, service, unread
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.fault import Fault, few_lines, subject_with_verb
from provisioner.components.health.fixes import ResetGpus
from provisioner.components.health.ignoring import unless_ignored
from provisioner.components.health.ladder import Rung, Step
from provisioner.components.health.verdict import Verdict, judge
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Trait

_WHAT_TO_DO = {
    Rung.RESET: "a reset is needed",
    Rung.REBOOT: "the node needs a reboot",
    Rung.POWER_CYCLE: "power-cycle the node",
    Rung.SERVICE: "the hardware must be replaced or serviced",
}
# With the rung in it, a fault that has climbed one is not taken for a repair that would repeat.
_WANTED = {Rung.RESET: "no fault after a reset", Rung.REBOOT: "no fault after a reboot"}
_MAX_MEANINGS = 3


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if facts.health and node.health.enabled:
        yield from unless_ignored(node, _findings(node, facts, facts.health))


def _findings(node: Node, facts: Facts, health: HealthFacts) -> Iterator[Finding]:
    verdict = judge(node, facts, health)
    for referral in verdict.referrals:
        yield service.finding(referral)

    for faults in _grouped(verdict):
        yield _finding(node, facts, health, faults, verdict.steps.get(faults[0]))

    if stopped := ", ".join(health.history.stopped_units):
        summary = f"a reset was cut off, and has not started {stopped} again"
        yield Finding(
            "health.reset_unfinished",
            summary,
            "stopped",
            "started",
            fix=ResetGpus(),
            disruption=Disruption.RESTART,
        )
    yield from log_faults.warnings(node, health)
    yield from unread.assess(node, facts, health)


def _grouped(verdict: Verdict) -> list[list[Fault]]:
    """One finding tells of all devices that have the very same faults, and need the same."""
    of_one_device: dict[Hashable, list[Fault]] = {}
    for fault in verdict.faults:
        step = verdict.steps.get(fault)
        of_one_device.setdefault((fault.key.gpu, fault.id, step), []).append(fault)
    alike: dict[Hashable, list[Fault]] = {}
    for faults in of_one_device.values():
        what = tuple((fault.id, fault.meaning, fault.advice) for fault in faults)
        alike.setdefault((what, verdict.steps.get(faults[0])), []).extend(faults)
    return list(alike.values())


def _finding(
    node: Node, facts: Facts, health: HealthFacts, faults: Sequence[Fault], step: Step | None
) -> Finding:
    first = faults[0]
    devices = tuple(dict.fromkeys(fault.key.gpu for fault in faults))
    gpus = ladder.gpus_concerned(faults, facts)
    meanings = list(dict.fromkeys(fault.meaning for fault in faults))
    if len(meanings) > _MAX_MEANINGS:
        meanings[_MAX_MEANINGS:] = [f"{len(meanings) - _MAX_MEANINGS} more"]
    subject = subject_with_verb(devices, first.is_of_switch)
    keys = tuple(fault.key for fault in faults)
    finding = Finding(
        first.id,
        f"{subject} {' and '.join(meanings)}: {_what_to_do(first, step)}",
        observed=", ".join(f"{fault.key.gpu}: {fault.key.signal}" for fault in faults),
        wanted=_WANTED.get(step.rung, "no fault") if step else "no fault",
        impact=max(fault.impact for fault in faults),
        gpus=gpus,
        faults=keys,
    )
    if step and step.rung is Rung.RESET:
        is_whole = first.is_of_switch or ladder.resets_whole_node(facts, health)
        finding = replace(
            finding,
            fix=ResetGpus(gpus, is_whole, keys, health.history.last_reset),
            disruption=Disruption.RESTART,
        )
    elif step and step.rung is Rung.REBOOT:
        finding = replace(finding, extra_traits=(Trait.MENDED_BY_REBOOT,))
        finding = reboot.when_safe(node, facts, finding)
    evidence = few_lines((fault.key.gpu, fault.evidence) for fault in faults)
    return replace(finding, summary="\n".join([finding.summary, *evidence]))


def _what_to_do(fault: Fault, step: Step | None) -> str:
    if not step:
        return fault.advice or "it is not repaired, since health.ignore names it"
    action = _WHAT_TO_DO[step.rung]
    return f"{step.reason}, so {action}" if step.reason else action
