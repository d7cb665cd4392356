"""Where one node stands in a run."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.model.finding import Finding, Impact
from provisioner.model.reply import Raw
from provisioner.packaging.questions import Answer
from provisioner.plan.plan import Change, Plan

State = Literal["ok", "changed", "drifted", "waiting", "failed", "unreachable"]
# The first that applies is the exit code.
_EXIT_CODES: dict[State, int] = {"failed": 1, "unreachable": 1, "waiting": 4, "drifted": 3}


@dataclass(eq=False)
class Status:
    node: Node
    raw: Raw | None = None
    facts: Facts | None = None
    answers: dict[str, Answer] = field(default_factory=dict)
    plan: Plan = field(default_factory=Plan)
    done: list[Change] = field(default_factory=list)
    failure: Failure | None = None
    held: Finding | None = None  # why `apply` left changes undone

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def is_assessed(self) -> bool:
        return self.facts is not None

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The worst first. Then comes the reason that work was left undone."""
        found = sorted(self.plan.findings, key=lambda f: (f.severity == "warning", -f.impact))
        if self.held:
            found.insert(0 if self.held.is_outage else len(found), self.held)
        return tuple(found)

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

    def drop(self, id: str) -> None:
        """A finding that was put right without a pass."""
        self.plan = replace(self.plan, findings=tuple(f for f in self.plan.findings if f.id != id))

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


def worst_first(statuses: Iterable[Status]) -> list[Status]:
    """Those that are down, those that failed, and then the rest by their impact."""

    def rank(status: Status) -> tuple[bool, bool, int, bool]:
        has_failed = status.state in ("failed", "unreachable")
        return status.is_down, has_failed, status.impact or 0, status.state != "ok"

    return sorted(statuses, key=rank, reverse=True)


def exit_code(statuses: Iterable[Status]) -> int:
    states = {status.state for status in statuses}
    return next((code for state, code in _EXIT_CODES.items() if state in states), 0)
