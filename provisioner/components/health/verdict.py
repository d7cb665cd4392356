"""All of a node's faults, each with what is to be done about it."""

from dataclasses import asdict, dataclass, field
from typing import Any

from provisioner.components.facts import Facts
from provisioner.components.health import ladder, logged, reported, service
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.fault import Fault, Remedy
from provisioner.components.health.history import Referral
from provisioner.components.health.ladder import Rung, Step
from provisioner.components.node import Node


@dataclass
class Verdict:
    faults: list[Fault]
    steps: dict[Fault, Step] = field(default_factory=dict)  # of those that are on the ladder
    referrals: list[Referral] = field(default_factory=list)


def judge(node: Node, facts: Facts, health: HealthFacts) -> Verdict:
    verdict = Verdict([*reported.faults(node, facts, health), *logged.faults(node, health)])
    by_device: dict[str, list[Fault]] = {}
    for fault in verdict.faults:
        if fault.remedy is not Remedy.BY_HAND and fault.id not in node.health.ignore:
            by_device.setdefault(fault.key.gpu, []).append(fault)

    verdict.referrals += service.standing(node, health)
    for address, faults in by_device.items():
        is_referred = any(each.key.gpu == address for each in verdict.referrals)
        step = Step(Rung.SERVICE) if is_referred else ladder.next_step(faults, facts, health)
        verdict.steps |= dict.fromkeys(faults, step)
        is_known = any(_is_acknowledged(fault, health) for fault in faults)
        if step.rung is Rung.SERVICE and not (is_referred or is_known):
            verdict.referrals.append(service.referral(faults, step, facts, health))
    return verdict


def referrals_to_store(node: Node, facts: Facts) -> list[dict[str, Any]] | None:
    """None if the journal has them already."""
    if not facts.health:
        return None
    referrals = judge(node, facts, facts.health).referrals
    if tuple(referrals) == facts.health.history.referrals:
        return None
    return [service.as_stored(each) for each in referrals]


def lasting_faults(node: Node, facts: Facts) -> list[dict[str, Any]]:
    """Those for service that the GPUs go on reporting, whatever a person acknowledges."""
    if not facts.health:
        return []
    faults = reported.faults(node, facts, facts.health)
    return [asdict(fault.key) for fault in faults if fault.remedy is Remedy.SERVICE]


def _is_acknowledged(fault: Fault, health: HealthFacts) -> bool:
    return any(map(fault.key.is_same, health.history.acknowledged))
