"""Where one node stands in a run: what is known of it, and what has become of its work."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from provisioner.components.facts import Facts
from provisioner.components.health.peers import odd_ones_out
from provisioner.components.host.versions import NodeVersions, versions_of
from provisioner.components.kubernetes.facts import Membership
from provisioner.components.node import Node
from provisioner.components.updates.wanted import Versions
from provisioner.engine.events import Failure
from provisioner.model.finding import Finding, Impact, Trait
from provisioner.model.reply import Raw
from provisioner.packaging.questions import Answer
from provisioner.plan.plan import Change, Plan
from provisioner.stage import Stage, Transition

State = Literal["ok", "changed", "drifted", "waiting", "failed", "unreachable"]
# The first that applies is the exit code.
_EXIT_CODES: dict[State, int] = {"failed": 1, "unreachable": 1, "waiting": 4, "drifted": 3}


@dataclass(eq=False)
class Status:
    """Anyone may read the fields. Only the methods here write them, which a test enforces."""

    node: Node
    raw: Raw | None = None
    facts: Facts | None = None
    answers: dict[str, Answer] = field(default_factory=dict)
    plan: Plan = field(default_factory=Plan)
    stage: Stage = Stage.IDLE
    done: list[Change] = field(default_factory=list)
    failure: Failure | None = None
    wait_reason: Finding | None = None  # why `apply` left changes undone
    was_recovered: bool = False  # this run has finished an earlier run's turn
    oddities: tuple[Finding, ...] = ()  # where its GPUs differ from their like in the fleet

    # What a survey learns.

    def observe(self, raw: Raw, facts: Facts) -> None:
        """The node has answered a probe, so it is judged afresh."""
        if self.facts and self.facts.packages.fingerprint != facts.packages.fingerprint:
            self.answers = {}
        self.raw = raw
        self.facts = facts
        self.failure = None
        self.oddities = ()

    def observe_membership(self, membership: Membership) -> None:
        assert self.facts
        self.facts = replace(self.facts, cluster=membership)

    def add_answers(self, answers: Mapping[str, Answer]) -> None:
        self.answers = {**self.answers, **answers}

    def forget_answers(self) -> None:
        """The repositories have changed since they were given."""
        self.answers = {}

    def set_plan(self, plan: Plan) -> None:
        self.plan = plan

    def set_oddities(self, oddities: Iterable[Finding]) -> None:
        self.oddities = tuple(oddities)

    def reassess(self, plan: Plan) -> None:
        """The cluster has answered for the node, so it is judged afresh."""
        self.plan = plan
        self.failure = None

    def fail_assessment(self, failure: Failure) -> None:
        """What the node says cannot be used, and an earlier plan no longer holds either."""
        self.failure = failure
        self.plan = Plan()

    # What a rollout does.

    def advance(self, transition: Transition) -> None:
        self.stage = self.stage.after(transition)

    def settle_driver_version(self, version: str) -> None:
        """From now on the run wants exactly this version, and not the newest of its branch."""
        self.node = self.node.with_driver_version(version)

    def settle_first_driver(self, version: str) -> None:
        """Likewise under `--update driver`, which needs the branch again after the installation."""
        updates = replace(self.node.updates, first_driver=version)
        self.node = self.node.model_copy(update={"updates": updates})

    def settle_update(self, versions: Versions) -> None:
        """From now on the run wants exactly these versions, and not the newest."""
        assert self.plan.proposal
        updates = replace(self.node.updates, versions=versions, remarks=self.plan.proposal.remarks)
        self.node = self.node.model_copy(update={"updates": updates})

    def complete(self, change: Change) -> None:
        self.done.append(change)

    def fail(self, failure: Failure) -> None:
        """No more changes are made to the node."""
        self.failure = failure

    def leave_waiting(self, reason: Finding) -> None:
        """No more changes are made to the node, although nothing has gone wrong."""
        self.wait_reason = reason

    def return_to_service(self, from_earlier_turn: bool) -> None:
        """Nothing is owed to the node any more, which no probe has seen yet."""
        findings = [each for each in self.plan.findings if not each.has(Trait.UNFINISHED_TURN)]
        self.plan = replace(self.plan, findings=tuple(findings))
        self.was_recovered |= from_earlier_turn

    # What follows from the fields.

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def is_assessed(self) -> bool:
        return self.facts is not None

    @property
    def versions(self) -> NodeVersions | None:
        """By the last probe. None if there was none, or if the node has fallen silent since."""
        if not self.facts or (self.failure and self.failure.unreachable):
            return None
        return versions_of(self.facts)

    @property
    def is_stopped(self) -> bool:
        return bool(self.failure or self.wait_reason)

    @property
    def is_unfinished(self) -> bool:
        """Whether a turn has taken the node out of service, and has not returned it."""
        return self.shows(Trait.UNFINISHED_TURN)

    def shows(self, trait: Trait) -> bool:
        """Whether the last assessment found anything with this trait."""
        return any(finding.has(trait) for finding in self.plan.findings)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The worst first. Then comes the reason that work was left undone."""
        found = [*self.plan.findings, *self.oddities]
        found.sort(key=lambda f: (f.severity == "warning", -f.impact))
        if not self.wait_reason:
            return tuple(found)
        if self.wait_reason.is_outage:
            return (self.wait_reason, *found)
        return (*found, self.wait_reason)

    @property
    def outages(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.is_outage)

    @property
    def impact(self) -> Impact | None:
        """Of the worst error that was last seen. A failed step does not erase it."""
        return max((f.impact for f in self.findings if f.severity == "error"), default=None)

    @property
    def is_down(self) -> bool:
        return self.impact is Impact.DOWN

    @property
    def state(self) -> State:
        if self.failure:
            return "unreachable" if self.failure.unreachable and not self.done else "failed"
        if not self.is_assessed or any(finding.unknown for finding in self.findings):
            return "failed"
        if any(finding.waits for finding in self.findings):
            return "waiting"
        if any(finding.severity == "error" for finding in self.findings):
            return "drifted"
        return "changed" if self.done else "ok"

    @property
    def has_failed(self) -> bool:
        return self.state in ("failed", "unreachable")


def compare_gpus(statuses: Sequence[Status]) -> None:
    """Find the odd ones out, by what each node said last. That of a failed node may be old."""
    fleet = [(each.node, each.facts) for each in statuses if each.facts and not each.failure]
    found = odd_ones_out(fleet)
    for status in statuses:
        status.set_oddities(found.get(status.name, ()))


def worst_first(statuses: Iterable[Status]) -> list[Status]:
    """Those that are down, those that failed, and then the rest by their impact."""

    def rank(status: Status) -> tuple[bool, bool, int, bool, bool]:
        impact, is_odd = status.impact or 0, bool(status.oddities)
        return status.is_down, status.has_failed, impact, status.state != "ok", is_odd

    return sorted(statuses, key=rank, reverse=True)


def exit_code(statuses: Iterable[Status]) -> int:
    states = {status.state for status in statuses}
    return next((code for state, code in _EXIT_CODES.items() if state in states), 0)
