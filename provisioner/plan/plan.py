"""Assess one node, and say which of its changes may run next."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, reduce

from provisioner.components.boot.fixes import Reboot
from provisioner.components.driver import outage
from provisioner.components.facts import Facts
from provisioner.components.host import assess as system
from provisioner.components.node import Node
from provisioner.components.order import FIXES
from provisioner.components.packages import kernel_modules, transaction
from provisioner.model.finding import Deferred, Disruption, Finding, Later, Refusal
from provisioner.model.fix import Fix
from provisioner.packaging.questions import Question, Unanswered
from provisioner.plan import scope, withholding


@dataclass(frozen=True)
class Change:
    fix: Fix
    disruption: Disruption
    reasons: tuple[Finding, ...]

    def described(self) -> dict[str, object]:
        """As the JSON output and the node's journal have it."""
        return {
            "summary": self.fix.summary(),
            "disruption": str(self.disruption),
            "findings": list(dict.fromkeys(reason.id for reason in self.reasons)),
        }


@dataclass(frozen=True)
class Plan:
    findings: tuple[Finding, ...] = ()
    later: tuple[Later, ...] = ()
    questions: tuple[Question, ...] = ()

    @property
    def withholds(self) -> bool:
        """A disruption is due, and is left out since it could not help."""
        return any(finding.is_withheld for finding in self.findings)

    @cached_property
    def changes(self) -> list[Change]:
        if any(finding.blocks for finding in self.findings):
            return []
        changes = []
        for kind in FIXES:
            if reasons := tuple(f for f in self.findings if isinstance(f.fix, kind)):
                fix = reduce(lambda a, b: a.merged(b), (f.fix for f in reasons if f.fix))
                changes.append(Change(fix, max(f.disruption for f in reasons), reasons))
        return changes

    @property
    def forecast(self) -> Disruption | None:
        """The highest disruption on the way to a converged node."""
        steps: list[Change | Later] = [*self.changes, *self.later]
        return max(step.disruption for step in steps) if self.changes else None

    def next_pass(self, allowed: Disruption) -> list[Change]:
        steps = []
        for change in self.changes:
            if change.disruption > allowed:
                if change.fix.prerequisite:
                    break
            # A reboot goes alone, so that a probe has seen all that it relies on.
            elif not isinstance(change.fix, Reboot) or len(self.changes) == 1:
                steps.append(change)
        return steps


def assess(node: Node, facts: Facts) -> Plan:
    if refused := tuple(system.assess(node, facts)):
        # Under another run's lock, an outage is that run's work in progress.
        outages = () if facts.host.lock else outage.unreported(node, facts, refused)
        return Plan((*refused, *outages))
    node, part = scope.as_found(node, facts), scope.of(node.only_component)
    findings: list[Finding] = []
    later: list[Later] = []
    questions: dict[str, Question] = {}

    @contextmanager
    def listening() -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            findings.append(refusal.finding)
        except Deferred as deferred:
            later.append(Later(str(deferred), Disruption.REBOOT))
        except Unanswered as unanswered:
            questions.update({question.key: question for question in unanswered.questions})

    for assessment in part.assessments:
        with listening():
            for item in assessment(node, facts):
                if isinstance(item, Later):
                    later.append(item)
                else:
                    findings.append(item)
    obstacles = [
        item
        for safeguard in part.safeguards
        for item in safeguard(node, facts)
        if isinstance(item, Finding) and (item.blocks or item.forbids_reboot)
    ]
    findings += obstacles
    wants_packages = any(finding.package_request for finding in findings)
    if wants_packages and not questions and not any(f.blocks for f in findings):
        with listening():
            findings = transaction.resolve(node, facts, findings)
    findings = kernel_modules.forbidding_reboots(facts, findings)
    if part.includes("driver"):
        findings += list(outage.unreported(node, facts, findings))
    findings = withholding.without_useless(node, facts, findings)
    if any(finding.forbids_reboot for finding in findings):
        later = [item for item in later if item.disruption < Disruption.REBOOT]
    # Once it has held back any reboot, another component's fault is no fault of this part.
    findings = [f for f in findings if f.blocks or f not in obstacles]
    findings += system.left_behind(facts, any(finding.fix for finding in findings))
    if questions:
        summary = "the node must be asked about its packages, and these facts hold no answer"
        findings.append(Finding("facts.incomplete", summary, blocks=True, unknown=True))

    # Two components can meet the same problem. The blocking account of it is the one to keep.
    unique: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        if finding.blocks or (finding.id, finding.summary) not in unique:
            unique[finding.id, finding.summary] = finding
    return Plan(tuple(unique.values()), tuple(dict.fromkeys(later)), tuple(questions.values()))
