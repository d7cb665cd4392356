"""Every GPU is healthy, or its fault has a finding and the next repair."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from provisioner.components.boot import reboot
from provisioner.components.facts import Facts
from provisioner.components.health import ladder, logged, service, unread
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.fault import Fault, few_lines
from provisioner.components.health.fixes import ResetGpus
from provisioner.components.health.ignoring import unless_ignored
from provisioner.components.health.ladder import Rung, Step
from provisioner.components.health.verdict import judge
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding

_WHAT_TO_DO = {
    Rung.RESET: "it needs a reset",
    Rung.REBOOT: "the node needs a reboot",
    Rung.POWER_CYCLE: "power-cycle the node",
    Rung.SERVICE: "have it replaced or serviced",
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

    # One finding tells of all GPUs that have the same kind of fault, and need the same.
    alike: dict[tuple[object, ...], list[Fault]] = {}
    for fault in verdict.faults:
        step = verdict.steps.get(fault)
        alike.setdefault((fault.id, fault.impact, fault.advice, step), []).append(fault)
    for faults in alike.values():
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
    yield from logged.warnings(node, health)
    yield from unread.assess(node, facts, health)


def _finding(
    node: Node, facts: Facts, health: HealthFacts, faults: Sequence[Fault], step: Step | None
) -> Finding:
    first = faults[0]
    devices = tuple(dict.fromkeys(fault.key.gpu for fault in faults))
    gpus = ladder.gpus_concerned(faults, facts)
    meanings = list(dict.fromkeys(fault.meaning for fault in faults))
    if len(meanings) > _MAX_MEANINGS:
        meanings[_MAX_MEANINGS:] = [f"{len(meanings) - _MAX_MEANINGS} more"]
    device = "NVSwitch" if first.is_of_switch else "GPU"
    finding = Finding(
        first.id,
        f"{device} {', '.join(devices)} has {' and '.join(meanings)}: {_what_to_do(first, step)}",
        observed=", ".join(f"{fault.key.gpu}: {fault.key.signal}" for fault in faults),
        wanted=_WANTED.get(step.rung, "no fault") if step else "no fault",
        impact=first.impact,
        gpus=gpus,
    )
    keys = tuple(fault.key for fault in faults)
    if step and step.rung is Rung.RESET:
        is_whole = first.is_of_switch or ladder.resets_whole_node(facts, health)
        finding = replace(
            finding, fix=ResetGpus(gpus, is_whole, keys), disruption=Disruption.RESTART
        )
    elif step and step.rung is Rung.REBOOT:
        finding = reboot.when_safe(node, facts, finding, repairs=keys)
    evidence = few_lines((fault.key.gpu, fault.evidence) for fault in faults)
    return replace(finding, summary="\n".join([finding.summary, *evidence]))


def _what_to_do(fault: Fault, step: Step | None) -> str:
    if not step:
        return fault.advice or "it is not repaired, since health.ignore names it"
    action = _WHAT_TO_DO[step.rung]
    return f"{step.reason}, so {action}" if step.reason else action
