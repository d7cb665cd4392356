"""Assess one node, and say which of its changes may run next."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, reduce

from provisioner.components.automatic_updates import assess as automatic_updates
from provisioner.components.boot.fixes import Reboot
from provisioner.components.component import Assessment
from provisioner.components.driver import outage
from provisioner.components.facts import Facts
from provisioner.components.health.verdict import with_referrals_before_reboots
from provisioner.components.host import assess as host
from provisioner.components.node import Node
from provisioner.components.order import FIXES
from provisioner.components.packages import dispensable, kernel_modules
from provisioner.components.packages.fixes import Transact
from provisioner.components.site.fixes import RunRole
from provisioner.components.updates import moves
from provisioner.components.updates.wanted import Proposal
from provisioner.model.finding import Deferred, Disruption, Finding, Later, Refusal, Trait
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
    proposal: Proposal | None = None  # for an update whose versions the run has yet to settle

    @property
    def has_withheld_fix(self) -> bool:
        """A disruption is due, and is left out since it could not help."""
        return any(finding.fix_was_withheld for finding in self.findings)

    @cached_property
    def changes(self) -> list[Change]:
        if any(finding.blocks for finding in self.findings):
            return []
        changes = []
        for kind in FIXES:
            by_subject: dict[Hashable, list[Finding]] = {}
            for finding in self.findings:
                if isinstance(finding.fix, kind):
                    by_subject.setdefault(finding.fix.subject, []).append(finding)
            for reasons in by_subject.values():
                fix = reduce(lambda a, b: a.merged(b), (f.fix for f in reasons if f.fix))
                changes.append(Change(fix, max(f.disruption for f in reasons), tuple(reasons)))
        return changes

    @property
    def forecast(self) -> Disruption | None:
        """The highest disruption on the way to a converged node."""
        steps: list[Change | Later] = [*self.changes, *self.later]
        return max(step.disruption for step in steps) if self.changes else None

    def next_pass(self, allowed: Disruption) -> list[Change]:
        steps: list[Change] = []
        ready = self._ready_changes()
        for change in ready:
            if change.disruption > allowed:
                if change.fix.prerequisite:
                    break
            # A site's role goes alone, since nothing is known of what it needs or does.
            elif isinstance(change.fix, RunRole):
                return steps or [change]
            # A reboot goes alone, so that a probe has seen all that it relies on.
            elif not isinstance(change.fix, Reboot) or len(ready) == 1:
                steps.append(change)
                # The later changes were planned for a driver that no longer answers after this one.
                if change.fix.prerequisite and change.disruption == Disruption.REBOOT:
                    break
        return steps

    def _ready_changes(self) -> list[Change]:
        """A site's role may rely on the GPUs, so it waits while we have an outage to mend."""
        reasons = [reason for change in self.changes for reason in change.reasons]
        if any(each.is_outage and not each.has(Trait.SITE_CHECK) for each in reasons):
            return [change for change in self.changes if not isinstance(change.fix, RunRole)]
        return self.changes


@dataclass
class _Draft:
    """What the assessments have said so far."""

    findings: list[Finding] = field(default_factory=list)
    later: list[Later] = field(default_factory=list)
    questions: dict[str, Question] = field(default_factory=dict)

    @contextmanager
    def catching_early_exits(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.findings.append(refusal.finding)
        except Deferred as deferred:
            self.later.append(Later(str(deferred), Disruption.REBOOT))
        except Unanswered as unanswered:
            self.questions.update({question.key: question for question in unanswered.questions})

    def add(self, items: Iterable[Finding | Later]) -> None:
        for item in items:
            if isinstance(item, Later):
                self.later.append(item)
            else:
                self.findings.append(item)


def assess(node: Node, facts: Facts) -> Plan:
    if refused := tuple(host.assess(node, facts)):
        # Under another run's lock, an outage is that run's work in progress.
        outages = () if facts.host.lock else outage.unreported(node, facts, refused)
        return Plan((*refused, *outages))

    node, part = scope.as_found(node, facts), scope.of(node.only_component)
    draft = _Draft()
    for assessment in part.assessments:
        with draft.catching_early_exits():
            draft.add(assessment(node, facts))
    obstacles = _obstacles(node, facts, part.safeguards)
    draft.add(obstacles)

    updates = _add_updates(node, facts, draft)
    _resolve_packages(node, facts, draft)
    proposal = _proposal(node, facts, updates, draft)
    if part.includes("driver"):
        draft.add(list(outage.unreported(node, facts, draft.findings)))
    _withhold_useless_disruptions(node, facts, draft)
    draft.findings = with_referrals_before_reboots(node, facts, draft.findings)

    # Other components' findings were needed only to withhold reboots, unless they block all work.
    findings = [each for each in draft.findings if each.blocks or each not in obstacles]
    findings += automatic_updates.announcements(facts, findings)
    findings += host.left_behind(facts, any(finding.fix for finding in findings))
    if draft.questions:
        summary = "the node must be asked about its packages, and these facts hold no answer"
        findings.append(Finding("facts.incomplete", summary, blocks=True, unknown=True))
    later = tuple(dict.fromkeys(draft.later))
    return Plan(_without_duplicates(findings), later, tuple(draft.questions.values()), proposal)


def _obstacles(node: Node, facts: Facts, safeguards: Iterable[Assessment]) -> list[Finding]:
    """What the components outside a role's part have against a change or a reboot."""
    return [
        item
        for safeguard in safeguards
        for item in safeguard(node, facts)
        if isinstance(item, Finding) and (item.blocks or item.forbids_reboot)
    ]


def _add_updates(node: Node, facts: Facts, draft: _Draft) -> list[Finding] | None:
    """Returns the findings of `--update`, or None if it could not be worked out yet."""
    if not node.updates.are_wanted:
        return None
    is_blocked = any(finding.blocks for finding in draft.findings)
    if draft.questions or is_blocked or moves.must_wait(node, facts, draft.findings):
        draft.later.append(Later("look for updates, once that is done", Disruption.REBOOT))
        return None
    draft.add(node.updates.remarks)
    start, completed = len(draft.findings), 0
    for assessment in moves.ASSESSMENTS:
        with draft.catching_early_exits():
            draft.add(assessment(node, facts))
            completed += 1
    return draft.findings[start:] if completed == len(moves.ASSESSMENTS) else None


def _proposal(
    node: Node, facts: Facts, updates: list[Finding] | None, draft: _Draft
) -> Proposal | None:
    if updates is None or node.updates.versions or draft.questions:
        return None
    solved = (each.fix.operations for each in draft.findings if isinstance(each.fix, Transact))
    return moves.proposal(facts, updates, next(solved, ()))


def _resolve_packages(node: Node, facts: Facts, draft: _Draft) -> None:
    """Merge the requests for packages into one transaction, and see which modules it strands."""
    wants_packages = any(finding.package_request for finding in draft.findings)
    is_blocked = any(finding.blocks for finding in draft.findings)
    if wants_packages and not draft.questions and not is_blocked:
        with draft.catching_early_exits():
            draft.findings = dispensable.resolve(node, facts, draft.findings)
    draft.findings = kernel_modules.forbidding_reboots(facts, draft.findings)


def _withhold_useless_disruptions(node: Node, facts: Facts, draft: _Draft) -> None:
    draft.findings = withholding.without_useless(node, facts, draft.findings)
    if any(finding.forbids_reboot for finding in draft.findings):
        draft.later = [item for item in draft.later if item.disruption < Disruption.REBOOT]


def _without_duplicates(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Two components can meet the same problem. The blocking account of it is the one to keep."""
    unique: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        if finding.blocks or (finding.id, finding.summary) not in unique:
            unique[finding.id, finding.summary] = finding
    return tuple(unique.values())
