"""What a run's quarantine has done about each node, and the findings that say so."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from provisioner.model.finding import Finding
from provisioner.rollout.quarantined import described
from provisioner.rollout.schedulers.protocol import Blocked, Standing, StepFailed

_RETURNED = Finding(
    "drift.returned",
    "nothing that is checked on it is down any more, so it was returned from quarantine",
    severity="warning",
)
_IF_LIFTED = "Its cordon had been lifted: to keep it in service, run `provisioner pause`"


@dataclass
class Outcomes:
    """By the nodes' names."""

    # In the last review.
    obstacles: dict[str, str] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)  # by the scheduler
    over_limit: set[str] = field(default_factory=set)
    # In the whole run.
    returned: set[str] = field(default_factory=set)
    found_lifted: set[str] = field(default_factory=set)

    def begin_review(self) -> None:
        self.obstacles, self.refusals, self.over_limit = {}, {}, set()

    @contextmanager
    def noting_trouble(self, name: str) -> Iterator[None]:
        """One node's trouble does not keep the others from their quarantine, or in it."""
        try:
            yield
        except Blocked as blocked:
            self.obstacles[name] = str(blocked)
        except StepFailed as error:
            self.refusals[name] = error.failure.cause

    def findings(
        self, name: str, standing: Standing, limit: int, holders: str
    ) -> Iterator[Finding]:
        """`holders` names the nodes that have the `limit` places."""
        if standing.quarantine and standing.is_quarantined:
            lines = [described(standing.quarantine)]
            if name in self.obstacles:
                lines.append(f"It stays there, since {self.obstacles[name]}")
            if name in self.found_lifted:
                lines.append(_IF_LIFTED)
            yield Finding("drift.quarantined", "\n".join(lines), "in quarantine", "in service")
        elif name in self.over_limit:
            summary = (
                f"it is down and still takes new work, since the quarantine's limit of {limit} "
                f"is used up by {holders}: look for a common cause"
            )
            yield Finding("drift.quarantine_limit", summary, "in service", "in quarantine")
        elif name in self.obstacles:
            summary = f"it was not quarantined, since {self.obstacles[name]}"
            yield Finding("drift.not_quarantined", summary, severity="warning")
        elif name in self.returned:
            yield _RETURNED
        if name in self.refusals:
            summary = f"its quarantine could not be changed: {self.refusals[name]}"
            yield Finding("drift.quarantine_failed", summary, unknown=True)
