"""All of a node's faults, each with what is to be done about it."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from provisioner.components.boot.fixes import Reboot
from provisioner.components.facts import Facts
from provisioner.components.health import ladder, log_faults, service, smi_faults
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.fault import Fault, Remedy
from provisioner.components.health.history import Referral
from provisioner.components.health.ladder import Rung, Step
from provisioner.components.node import Node
from provisioner.model.fault_key import FaultKey
from provisioner.model.finding import Finding, Impact


@dataclass
class Verdict:
    faults: list[Fault]
    steps: dict[Fault, Step] = field(default_factory=dict)  # of those that are on the ladder
    referrals: list[Referral] = field(default_factory=list)


def judge(node: Node, facts: Facts, health: HealthFacts) -> Verdict:
    verdict = Verdict([*smi_faults.faults(node, facts, health), *log_faults.faults(node, health)])
    by_device: dict[str, list[Fault]] = {}
    for fault in verdict.faults:
        if fault.remedy is not Remedy.BY_HAND and fault.id not in node.health.ignore:
            by_device.setdefault(fault.key.gpu, []).append(fault)

    verdict.referrals += service.standing(node, health)
    for faults in by_device.values():
        _judge_device(verdict, faults, facts, health)
    return verdict


def _judge_device(verdict: Verdict, faults: list[Fault], facts: Facts, health: HealthFacts) -> None:
    """A GPU that works while it waits for service, as with a corrupt infoROM, is still repaired."""
    referred = [each for each in verdict.referrals if each.key.gpu == faults[0].key.gpu]
    referred_keys = [each.key for each in referred]
    is_referred_as_down = any(each.is_down for each in referred)

    step = Step(Rung.SERVICE)
    for_service = [f for f in faults if f.remedy is Remedy.SERVICE or _is_among(f, referred_keys)]
    others = [fault for fault in faults if fault not in for_service]
    verdict.steps |= dict.fromkeys(for_service, step)
    if others and not (is_referred_as_down or _is_down(for_service)):
        step = ladder.next_step(others, facts, health)
        if step.rung is Rung.SERVICE:
            for_service += others
    verdict.steps |= dict.fromkeys(others, step)

    known = [*referred_keys, *health.history.acknowledged]
    news = [fault for fault in for_service if not _is_among(fault, known)]
    is_worse = _is_down(news) and not is_referred_as_down
    if news and (is_worse or not referred):
        reason = step.reason if any(fault in others for fault in news) else ""
        verdict.referrals.append(service.referral(news, reason, facts, health))


def _is_among(fault: Fault, keys: list[FaultKey]) -> bool:
    return any(map(fault.key.is_same, keys))


def _is_down(faults: list[Fault]) -> bool:
    return any(fault.impact is Impact.DOWN for fault in faults)


def referrals_to_store(node: Node, facts: Facts) -> list[dict[str, Any]] | None:
    """None if the journal has them already."""
    if not facts.health:
        return None
    referrals = judge(node, facts, facts.health).referrals
    if tuple(referrals) == facts.health.history.referrals:
        return None
    return [service.as_stored(each, facts.health) for each in referrals]


def with_referrals_before_reboots(
    node: Node, facts: Facts, findings: list[Finding]
) -> list[Finding]:
    """Any reboot empties the log, so it must first journal the faults that need service."""
    if not any(isinstance(finding.fix, Reboot) for finding in findings):
        return findings
    referrals = tuple(referrals_to_store(node, facts) or ())
    return [
        replace(each, fix=replace(each.fix, referrals=referrals))
        if isinstance(each.fix, Reboot)
        else each
        for each in findings
    ]


def lasting_faults(node: Node, facts: Facts) -> list[dict[str, Any]]:
    """Those for service that the GPUs go on reporting, whatever a person acknowledges."""
    if not facts.health:
        return []
    faults = smi_faults.faults(node, facts, facts.health)
    return [asdict(fault.key) for fault in faults if fault.remedy is Remedy.SERVICE]
