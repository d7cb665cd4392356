"""Assess one node, and say which of its changes may run next."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

from provisioner.components.automatic_updates import assess as automatic_updates
from provisioner.components.boot.fixes import Reboot
from provisioner.components.component import Assessment
from provisioner.components.driver import outage
from provisioner.components.facts import Facts
from provisioner.components.health.verdict import with_referrals_before_reboots
from provisioner.components.host import assess as host
from provisioner.components.imex.split import warn_of_split
from provisioner.components.node import Node
from provisioner.components.order import FIXES
from provisioner.components.packages import dispensable, kernel_modules
from provisioner.components.site.fixes import RunRole
from provisioner.components.updates.wanted import Proposal
from provisioner.model.finding import Disruption, Finding, Later, Trait
from provisioner.model.fix import Fix
from provisioner.packaging.questions import Question
from provisioner.plan import scope, updates, withholding
from provisioner.plan.draft import Draft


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
        """The changes to make before the node is probed again."""
        ready = self._ready_changes()
        possible = _possible_now(ready, allowed)
        ordinary = [each for each in possible if not isinstance(each.fix, RunRole | Reboot)]
        if ordinary:
            return ordinary
        # A site's role goes alone, since nothing is known of what it needs or does.
        roles = [each for each in possible if isinstance(each.fix, RunRole)]
        if roles:
            return [roles[0]]
        # A reboot waits until nothing else is left, so that a probe has seen all that it relies on.
        return possible if len(ready) == 1 else []

    def _ready_changes(self) -> list[Change]:
        """A site's role may rely on the GPUs, so it waits while we have an outage to mend."""
        reasons = [reason for change in self.changes for reason in change.reasons]
        if any(each.is_outage and not each.has(Trait.SITE_CHECK) for each in reasons):
            return [change for change in self.changes if not isinstance(change.fix, RunRole)]
        return self.changes


def _possible_now(changes: list[Change], allowed: Disruption) -> list[Change]:
    """Those that are permitted, and that need not wait for an earlier one."""
    possible = []
    for change in changes:
        is_permitted = change.disruption <= allowed
        if is_permitted:
            possible.append(change)
        # The later changes were planned for a driver that no longer answers after such a one.
        silences_driver = change.disruption == Disruption.REBOOT
        if change.fix.prerequisite and (silences_driver or not is_permitted):
            break
    return possible


def assess(node: Node, facts: Facts) -> Plan:
    if refused := tuple(host.assess(node, facts)):
        # Under another run's lock, an outage is that run's work in progress.
        outages = () if facts.host.lock else outage.unreported(node, facts, refused)
        return Plan((*refused, *outages))

    node = updates.with_first_driver(scope.as_found(node, facts), facts)
    part = scope.of(node.only_component)
    draft = Draft()
    draft.add_assessments(part.assessments, node, facts)
    obstacles = _obstacles(node, facts, part.safeguards)
    draft.add(obstacles)

    update_findings = updates.add_to(draft, node, facts)
    _resolve_packages(node, facts, draft)
    proposal = None
    if update_findings is not None:
        proposal = updates.proposal(draft, node, facts, update_findings)
    if part.includes("driver"):
        draft.add(list(outage.unreported(node, facts, draft.findings)))
    _withhold_useless_disruptions(node, facts, draft)
    draft.findings = with_referrals_before_reboots(node, facts, draft.findings)

    # Other components' findings were needed only to withhold reboots, unless they block all work.
    findings = [each for each in draft.findings if each.blocks or each not in obstacles]
    findings += automatic_updates.announcements(facts, findings)
    findings += warn_of_split(node, facts, findings)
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


def _resolve_packages(node: Node, facts: Facts, draft: Draft) -> None:
    """Merge the requests for packages into one transaction, and see which modules it strands."""
    wants_packages = any(finding.package_request for finding in draft.findings)
    if wants_packages and not draft.questions and not draft.is_blocked:
        with draft.catching_early_exits():
            draft.findings = dispensable.resolve(node, facts, draft.findings)
    draft.findings = kernel_modules.forbidding_reboots(facts, draft.findings)


def _withhold_useless_disruptions(node: Node, facts: Facts, draft: Draft) -> None:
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
