"""Keep new work off the nodes that are down, and return those that are well again.

No server counts the places in quarantine. A run first reserves its nodes with their scheduler, and
only then counts. So of two runs that race, the one that counts last sees the nodes of both.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from provisioner.drift import fitness
from provisioner.engine.calls import Lock, Unlock
from provisioner.engine.protocol import Caller
from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress
from provisioner.model.finding import Finding, Trait
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.survey import Survey
from provisioner.rollout.quarantined import add_finding, described, read_quarantines
from provisioner.rollout.schedulers.protocol import (
    Blocked,
    Quarantines,
    Scheduler,
    Standing,
    StepFailed,
    Unreadable,
)
from provisioner.status import Status

_RETURNED = Finding(
    "drift.returned", "it is well, so it was returned from quarantine", severity="warning"
)
_IF_LIFTED = "Its cordon had been lifted: to keep it in service, run `provisioner pause`"


class QuarantineKeeper:
    """For one run of `remediate`."""

    def __init__(
        self,
        inventory: Inventory,
        schedulers: Sequence[Scheduler],
        caller: Caller,
        survey: Survey,
        identity: Identity,
    ) -> None:
        self.error = ""  # why the schedulers could not be read at the end, if that matters
        self._inventory = inventory
        self._schedulers = schedulers
        self._caller = caller
        self._survey = survey
        self._identity = identity
        self._is_on = inventory.drift.quarantine
        self._managed = {node.name for node in inventory.managed}
        self._limit = inventory.drift.quarantine_limit(len(self._managed))
        # As the schedulers last answered.
        self._standings: dict[str, Standing] = {}
        self._quarantines: dict[str, Quarantines] = {}
        # What became of each node: in the last review, and in the whole run.
        self._obstacles: dict[str, str] = {}
        self._refusals: dict[str, str] = {}
        self._over_limit: set[str] = set()
        self._returned: set[str] = set()
        self._found_lifted: set[str] = set()

    def around(self, statuses: Sequence[Status], repair: Callable[[], None]) -> None:
        """Review the nodes before their repairs, which can take hours, and again after them."""
        try:
            self._review(statuses)
            if self._inventory.drift.repair != "report":
                repair()
                if self._is_on or self._quarantined():
                    self._review(statuses)
        finally:
            for status in statuses:
                for finding in self._findings(status):
                    add_finding(status, finding)

    def stranded(self) -> Iterator[str]:
        """Warnings of the quarantines that no run of this inventory will end."""
        nodes = self._inventory.nodes
        for name in sorted(self._quarantined() - self._managed):
            if name not in nodes:
                cause = "it is not in this inventory"
            elif nodes[name].out_of_service:
                cause = "it has `out_of_service`"
            else:
                cause = "it is not managed over SSH"
            yield (
                f"{name} stays in quarantine for as long as {cause}. To return it yourself, "
                "run `kubectl uncordon`"
            )

    def _review(self, statuses: Sequence[Status]) -> None:
        """With the setting off, no quarantine begins, but those from before still end."""
        self._obstacles, self._refusals, self._over_limit = {}, {}, set()
        matters = self._is_on or self._quarantined()
        try:
            self._read()
            self._tidy_up(statuses)
            self._return_the_well(statuses)
            if self._is_on:
                self._take_out_the_sick(statuses)
            self.error = ""
        except Unreadable as error:
            if matters:
                self.error = f"the quarantine could not be kept up: {error}"

    def _read(self) -> None:
        self._standings, self._quarantines = read_quarantines(self._schedulers)

    def _standing(self, status: Status) -> Standing:
        return self._standings.get(status.name, Standing())

    def _quarantined(self) -> set[str]:
        return {name for name, standing in self._standings.items() if standing.is_quarantined}

    def _tidy_up(self, statuses: Sequence[Status]) -> None:
        """A run whose reservation is removed cannot go on with it, so its age does not matter."""
        for status in statuses:
            standing = self._standing(status)
            was_lifted = standing.quarantine is not None and not standing.is_quarantined
            # A turn that began in the quarantine may rely on its other marks.
            may_be_in_turn = status.shows(Trait.LOCKED) or status.is_unfinished or standing.claim
            if was_lifted:
                self._found_lifted.add(status.name)
            if standing.reserved_by or (was_lifted and not may_be_in_turn):
                with self._noting_trouble(status):
                    self._quarantines[status.name].tidy_up(status.node)

    # The way back.

    def _return_the_well(self, statuses: Sequence[Status]) -> None:
        for status in statuses:
            standing = self._standing(status)
            if not standing.is_quarantined:
                continue
            doubt = fitness.why_not_well(status)
            if not doubt and not standing.is_ready:
                doubt = "its scheduler does not see it as ready"
            if doubt:
                self._obstacles[status.name] = doubt
                continue
            with self._noting_trouble(status):
                self._lock_if_well(status)
                self._quarantines[status.name].end(status.node)
                self._standings[status.name] = replace(standing, quarantine=None)
                self._returned.add(status.name)
            self._caller.call({status.node: Unlock(self._identity.token, returned=False)})

    def _lock_if_well(self, status: Status) -> None:
        """Lock it and look again, or raise `Blocked`.

        A turn would rest on the quarantine's cordon, so none may begin until that is lifted.
        """
        assert status.facts
        lock = status.facts.host.lock
        stale_token = lock.token if lock and self._identity.may_take(lock) else None
        fresh = Status(self._inventory.nodes[status.name])
        outcomes = self._caller.call({fresh.node: Lock(self._identity.holder(), stale_token)})
        self._survey.plan_from_outcomes([fresh], outcomes)
        if doubt := fitness.why_not_well(fresh):
            raise Blocked(doubt)
        if not outcomes[status.name].reply["locked"]:
            raise Blocked("another run held it just now")

    # The way out.

    def _take_out_the_sick(self, statuses: Sequence[Status]) -> None:
        # The last look may be hours old. New statuses are used, since a probe erases a failure.
        suspects = [Status(self._inventory.nodes[s.name]) for s in statuses if self._is_due(s)]
        if not suspects:
            return
        self._survey.look(suspects)
        self._read()
        for status in suspects:
            if status.failure or not status.is_down:
                self._obstacles[status.name] = "a second look did not show that it is down"
        sick = [status for status in suspects if self._is_due(status)]
        sick.sort(key=fitness.has_hardware_fault, reverse=True)

        reserved: list[Status] = []
        room = self._room(sick)
        for status in sick:
            if len(reserved) < room:
                with self._noting_trouble(status):
                    self._quarantines[status.name].reserve(status.node, self._identity.token)
                    reserved.append(status)
            else:
                self._over_limit.add(status.name)
        if reserved:
            self._read()
            self._begin(reserved)
            self._read()

    def _is_due(self, status: Status) -> bool:
        """Where a node that is down is not, the cause is noted."""
        if not status.is_down or self._standing(status).is_quarantined:
            return False
        obstacle = fitness.why_exempt(status) or self._standing(status).obstacle_to_quarantine
        if not obstacle and status.name not in self._standings:
            obstacle = "no scheduler knows it"
        if obstacle:
            self._obstacles[status.name] = obstacle
        return not obstacle

    def _begin(self, reserved: Sequence[Status]) -> None:
        """A node that another run has taken over meanwhile counts as one of that run's."""
        token, owner = self._identity.token, self._identity.owner
        own = []
        for status in reserved:
            standing = self._standing(status)
            if standing.reserved_by == token and not standing.is_quarantined:
                own.append(status)
            elif not standing.is_quarantined:
                self._obstacles[status.name] = "another run of `remediate` is at work on it"
        room = self._room(own)
        for index, status in enumerate(own):
            quarantines = self._quarantines[status.name]
            with self._noting_trouble(status):
                if index < room:
                    reason = fitness.reason_for_quarantine(status)
                    quarantines.begin(status.node, token, reason, owner)
                    continue
                self._over_limit.add(status.name)
            with self._noting_trouble(status):
                quarantines.tidy_up(status.node)

    def _room(self, wanted: Sequence[Status]) -> int:
        """How many of these nodes may go into quarantine, by the last read."""
        return self._limit - len(self._places_taken() - {status.name for status in wanted})

    def _places_taken(self) -> set[str]:
        reserved = {name for name, standing in self._standings.items() if standing.reserved_by}
        return (self._quarantined() | reserved) & self._managed

    @contextmanager
    def _noting_trouble(self, status: Status) -> Iterator[None]:
        """One node's trouble does not keep the others from their quarantine, or in it."""
        try:
            yield
        except Blocked as blocked:
            self._obstacles[status.name] = str(blocked)
        except StepFailed as error:
            self._refusals[status.name] = error.failure.cause

    def _findings(self, status: Status) -> Iterator[Finding]:
        name, standing = status.name, self._standing(status)
        if standing.quarantine and standing.is_quarantined:
            lines = [described(standing.quarantine)]
            if name in self._obstacles:
                lines.append(f"It stays there, since {self._obstacles[name]}")
            if name in self._found_lifted and self._is_on:
                lines.append(_IF_LIFTED)
            yield Finding("drift.quarantined", "\n".join(lines), "in quarantine", "in service")
        elif name in self._over_limit:
            yield self._limit_finding()
        elif name in self._obstacles:
            summary = f"it was not quarantined, since {self._obstacles[name]}"
            yield Finding("drift.not_quarantined", summary, severity="warning")
        elif name in self._returned:
            yield _RETURNED
        if name in self._refusals:
            summary = f"its quarantine could not be changed: {self._refusals[name]}"
            yield Finding("drift.quarantine_failed", summary, unknown=True)

    def _limit_finding(self) -> Finding:
        holders = compress(self._places_taken()) or "another run"
        summary = (
            f"it is down and still takes new work, since the quarantine's limit of {self._limit} "
            f"is used up by {holders}: look for a common cause"
        )
        return Finding("drift.quarantine_limit", summary, "in service", "in quarantine")
