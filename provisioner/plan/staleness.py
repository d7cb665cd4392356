"""Hold a node to a saved plan: where it would need more, it waits with `plan.stale`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.reviewed_versions import outstanding
from provisioner.components.updates.wanted import Updates
from provisioner.model.finding import Disruption, Finding, Trait
from provisioner.model.listing import first_few
from provisioner.model.reviewed import ReviewedWork
from provisioner.plan import follow_ups
from provisioner.plan.follow_ups import PlanStage
from provisioner.plan.plan import Plan
from provisioner.plan.reviewed_work import work_of


def without_finished_update(node: Node, facts: Facts) -> Node:
    """An update whose versions were left to a later pass is made once, and not by every run."""
    if not node.reviewed or node.updates.versions:
        return node
    if follow_ups.stage(node.plan_id, facts.host.journal) is not PlanStage.FINISHED:
        return node
    return node.model_copy(update={"updates": Updates()})


def held_to_review(plan: Plan, node: Node, facts: Facts) -> Plan:
    """Returns `plan`, which is what the node needs now, blocked if that was not reviewed."""
    reviewed = node.reviewed
    if reviewed is None:
        return plan
    stage = follow_ups.stage(node.plan_id, facts.host.journal)
    faults: list[Finding] = []
    if stage is PlanStage.UNDER_WAY:
        # The node may be half way through a change of driver, so a new fault must not stop that.
        faults = _unplanned_faults(plan, reviewed)
        plan = _without_fixes(plan, faults)
    if differences := list(_differences(plan, node, facts, stage)):
        return _with_staleness(plan, [*differences, *_mending(faults)], blocks=True)
    if faults:
        return _with_staleness(plan, _mending(faults), blocks=False)
    if not plan.changes and (warning := _overtaken(reviewed, facts)):
        return replace(plan, findings=(*plan.findings, warning))
    return plan


def _overtaken(reviewed: ReviewedWork, facts: Facts) -> Finding | None:
    """A node that needs nothing can still have another driver than the plan promised."""
    planned, installed = reviewed.driver, facts.driver.library
    if not planned or not planned.new or reviewed.chooses_packages_later:
        return None
    if not installed or installed in (planned.old, planned.new):
        return None
    summary = f"it has got driver {installed} in another way, and the plan has {planned.new}"
    return Finding("plan.other_version", summary, installed, planned.new, "warning")


def _differences(plan: Plan, node: Node, facts: Facts, stage: PlanStage) -> Iterator[str]:
    """Each way in which the node's plan goes beyond the saved one, in words."""
    reviewed = node.reviewed
    assert reviewed
    for finding in plan.findings:
        if finding.has(Trait.VERSION_GONE):
            yield f"it can no longer get {finding.wanted}"
    if not plan.changes:
        return
    reasons = [reason for change in plan.changes for reason in change.reasons]
    if reviewed.disruption is None:
        yield "the plan has no change for it"
        yield from _mending(reasons)
        return
    if stage is not PlanStage.UNDER_WAY:
        expected = _expected_ids(node, facts) if stage is PlanStage.PENDING else []
        yield from _mending([each for each in reasons if not _is_covered(each, reviewed, expected)])

    needed = work_of(plan, facts)
    level = needed.level
    if stage is PlanStage.UNDER_WAY:
        # Half way, a forecast can be vaguer than the plan's was, so only the next changes count.
        level = max(change.disruption for change in plan.changes)
    if level > reviewed.level:
        yield f"it needs the level {level}, and the plan has {reviewed.level}"
    if removals := sorted(set(needed.removals) - set(reviewed.removals)):
        yield f"it would also remove {first_few(removals)}"
    # Where the plan has left the choice of packages to a later pass, it cannot bind them.
    may_choose = reviewed.chooses_packages_later and stage is not PlanStage.FINISHED
    if level == Disruption.REBOOT and not may_choose:
        yield from _other_versions(needed, reviewed)
    yield from _other_packages(needed, node, facts, may_choose)


def _is_in_plan(finding: Finding, reviewed: ReviewedWork) -> bool:
    gpus = reviewed.findings.get(finding.id)
    return gpus is not None and set(finding.gpus) <= set(gpus)


def _expected_ids(node: Node, facts: Facts) -> list[str]:
    """Patterns for the findings of the plan's later passes, and for its follow-ups so far."""
    assert node.reviewed
    foreseen = [pattern for later in node.reviewed.later for pattern in later.findings]
    return [*foreseen, *follow_ups.stored(node.plan_id, facts.host.journal)]


def _is_covered(finding: Finding, reviewed: ReviewedWork, expected: Sequence[str]) -> bool:
    if _is_in_plan(finding, reviewed):
        return True
    if finding.has(Trait.GPU_FAULT):
        return False
    return any(fnmatchcase(finding.id, pattern) for pattern in expected)


def _unplanned_faults(plan: Plan, reviewed: ReviewedWork) -> list[Finding]:
    """A fault of the hardware is never a follow-up of the plan's work."""
    return [
        finding
        for finding in plan.findings
        if finding.fix and finding.has(Trait.GPU_FAULT) and not _is_in_plan(finding, reviewed)
    ]


def _without_fixes(plan: Plan, faults: Sequence[Finding]) -> Plan:
    findings = tuple(
        replace(finding, fix=None, fix_was_withheld=True) if finding in faults else finding
        for finding in plan.findings
    )
    return replace(plan, findings=findings)


def _mending(findings: Sequence[Finding]) -> list[str]:
    names = {" on ".join(filter(None, [each.id, " and ".join(each.gpus)])) for each in findings}
    return [f"it would also mend {first_few(names)}"] if names else []


def _other_versions(needed: ReviewedWork, reviewed: ReviewedWork) -> Iterator[str]:
    """A reboot would also load what someone else has installed since the plan was made."""
    pairs = {"driver": (needed.driver, reviewed.driver), "kernel": (needed.kernel, reviewed.kernel)}
    for name, (now, planned) in pairs.items():
        if now and planned and now.new not in ("", planned.old, planned.new):
            yield f"it would get {name} {now.new}, and the plan has {planned.new or 'none'}"


def _other_packages(
    needed: ReviewedWork, node: Node, facts: Facts, may_choose: bool
) -> Iterator[str]:
    assert node.reviewed
    planned, still_due = node.reviewed.packages, outstanding(node, facts)
    other_versions, further = [], []
    for name, version in needed.packages.items():
        # A transaction that was cut off installs a half-unpacked package again.
        if version in (planned.get(name), facts.packages.installed.get(name)):
            continue
        if name in still_due or (name in planned and not may_choose):
            other_versions.append(f"{name} {version} in place of {planned[name]}")
        elif not may_choose:
            further.append(f"{name} {version}")
    if other_versions:
        yield f"it would install {first_few(other_versions)}"
    if further:
        yield f"it would also install {first_few(further)}"


def _with_staleness(plan: Plan, differences: Sequence[str], blocks: bool) -> Plan:
    heading = "it needs more than the saved plan has, and waits for a new plan:"
    finding = Finding(
        "plan.stale",
        "\n".join([heading, *differences]),
        "; ".join(differences),
        "no more than the plan",
        blocks=blocks,
        waits=True,
    )
    return replace(plan, findings=(*plan.findings, finding))
