"""A role's next pass, by the same survey, permission and verification as the command's."""

from collections.abc import Iterator
from dataclasses import dataclass

from provisioner.collection.options import Options
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.repositories.fixes import WriteRepositories
from provisioner.engine.protocol import Caller
from provisioner.model.finding import Disruption, Finding, Trait
from provisioner.packaging.questions import Answer
from provisioner.packaging.sources import source_entries
from provisioner.plan.plan import Change, Plan
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes import membership, verify
from provisioner.rollout.nodes.changes import max_passes
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.survey import Survey
from provisioner.status import Status


class NotConverged(Exception):
    """The role can do no more, and the node does not match its settings."""


@dataclass(frozen=True)
class PlannedPass:
    """It holds no settings, and so no secrets: it waits in a file while its changes are made."""

    number: int
    run: str
    facts: Facts
    answers: dict[str, Answer]
    plan: Plan
    changes: list[Change]  # none, once the node matches
    only_if_idle: list[str]  # the steps that the node must refuse if a job has a GPU by then
    missing_permission: str  # why the role is expected to fail after this pass, if it is

    @property
    def warnings(self) -> list[str]:
        return [
            _described(each)
            for each in self.plan.findings
            if each.severity == "warning" or (each.has(Trait.DEPENDS_ON_PEERS) and not self.changes)
        ]


def next_pass(
    caller: Caller, node: Node, options: Options, last: PlannedPass | None
) -> PlannedPass:
    """Look at the node, see that the last pass did what it was for, and choose the next."""
    identity = Identity()
    status = Status(node)
    if last:
        identity.token = last.run
        status = Status(node, facts=last.facts, answers=last.answers)
    Survey(caller, identity, consult_cluster=membership.assume_no_obstacle).look([status])

    failure = status.failure
    if last and not failure:
        before = Status(node, facts=last.facts, plan=last.plan)
        failure = verify.failure(status, before, last.changes)
    if failure:
        raise NotConverged(f"could not {failure.step}: {failure.cause}")
    assert status.facts

    level = Disruption[options.allow.upper()]
    permission = NodePermission(level, options.ignore_busy, identity, options.no_rollback)
    changes = permission.next_pass(status)
    if not changes:
        _require_converged(status, permission, was_changed=last is not None)
    number = last.number + 1 if last else 1
    if changes and number > max_passes(node):
        raise NotConverged(f"changes are still due after {max_passes(node)} passes")
    if problems := list(forgotten_mirrors(node, status.facts, changes)):
        raise NotConverged("\n".join(problems))
    missing = _missing_permission(status.plan, permission)
    return PlannedPass(
        number,
        identity.token,
        status.facts,
        status.answers,
        status.plan,
        changes,
        permission.only_if_idle(changes),
        missing,
    )


def _missing_permission(plan: Plan, permission: NodePermission) -> str:
    if plan.forecast is None or plan.forecast <= permission.level:
        return ""
    return f"a real run will fail without provisioner_allow: {plan.forecast}"


def _require_converged(status: Status, permission: NodePermission, was_changed: bool) -> None:
    remaining = [finding for finding in status.findings if finding.severity == "error"]
    if was_changed:
        # Its peers may come later in the play, and would not if this node failed.
        remaining = [each for each in remaining if not each.has(Trait.DEPENDS_ON_PEERS)]
    if status.plan.changes and (obstacle := permission.obstacle(status)):
        remaining.append(obstacle)
    if remaining:
        raise NotConverged("\n".join(map(_described, remaining)))


def forgotten_mirrors(node: Node, facts: Facts, changes: list[Change]) -> Iterator[str]:
    """A role that was not told of a mirror must not undo what another role was told."""
    if node.only_component in (None, "repositories"):
        return
    fixes = [change.fix for change in changes if isinstance(change.fix, WriteRepositories)]
    for source in (source for fix in fixes for source in fix.sources):
        name, path = source["name"], source["path"]
        present = {entry.uri for entry in facts.packages.sources if entry.file == path}
        planned = {entry.uri for entry in source_entries(path, source["text"])}
        if present and planned and present != planned and not getattr(node.repositories, name).url:
            yield (
                f"{path} names {', '.join(sorted(present))}, which this role would replace: give "
                f"it repositories_{name}_url too, or run provisioner.gpu.repositories first"
            )


# Findings tell of the command's flags. A role's user is shown the variables in their place.
_VARIABLES_FOR_FLAGS = {
    "apply again with --allow ": "run the play again with provisioner_allow: ",
    "--ignore-busy": "provisioner_ignore_busy: true",
    "--no-rollback": "provisioner_no_rollback: true",
}


def _described(finding: Finding) -> str:
    summary = finding.summary
    for flag, variable in _VARIABLES_FOR_FLAGS.items():
        summary = summary.replace(flag, variable)
    return f"{finding.id}: {summary}"
