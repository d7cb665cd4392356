"""Keep new work off the nodes that are down, and return those that are well again.

No server counts the places in quarantine. A run first reserves its nodes with their scheduler, and
only then counts. So of two runs that race, the one that counts last sees the nodes of both.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from provisioner.components.health.verdict import referrals_to_store
from provisioner.drift import fitness
from provisioner.drift.quarantine_outcomes import Outcomes
from provisioner.engine.calls import Lock, Unlock
from provisioner.engine.protocol import Caller
from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress
from provisioner.model.finding import Trait
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.survey import Survey
from provisioner.rollout.quarantined import add_finding, is_hidden_by, read_quarantines
from provisioner.rollout.release.released_nodes import is_released
from provisioner.rollout.schedulers.protocol import (
    Blocked,
    Quarantines,
    Scheduler,
    Standing,
    Unreadable,
)
from provisioner.status import Status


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
        self._errors: list[tuple[Scheduler, Unreadable]] = []  # of this review
        self._outcomes = Outcomes()

    def around(self, statuses: Sequence[Status], repair: Callable[[], None]) -> None:
        """Review the nodes before their repairs, which can take hours, and again after them."""
        try:
            self._review(statuses)
            if self._inventory.drift.repair != "report":
                repair()
                if self._is_on or self._quarantined():
                    self._review(statuses)
        finally:
            holders = compress(self._places_taken()) or "another run"
            for status in statuses:
                standing = self._standing(status)
                for finding in self._outcomes.findings(status.name, standing, self._limit, holders):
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
                f"run `{self._quarantines[name].way_back_by_hand}`"
            )

    def _review(self, statuses: Sequence[Status]) -> None:
        """With the setting off, no quarantine begins, but those from before still end."""
        self._outcomes.begin_review()
        matters = self._is_on or self._quarantined()
        if self._is_on:
            self._store_referrals(statuses)
        self._errors = []
        # A scheduler that cannot be read is left out, and the review begins again for the rest.
        while readable := [status for status in statuses if not self._is_hidden(status.name)]:
            with suppress(Unreadable):
                self._read()
                self._tidy_up(readable)
                self._return_the_well(readable)
                if self._is_on:
                    self._take_out_the_sick(readable)
                break
        if not self._errors:
            self.error = ""
        elif matters:
            causes = "; ".join(str(error) for _, error in self._errors)
            self.error = f"the quarantine could not be kept up: {causes}"

    def _store_referrals(self, statuses: Sequence[Status]) -> None:
        """Or a reboot by hand would hide a fault that needs service, and end the quarantine."""
        calls = {}
        for status in statuses:
            if status.facts and not status.failure and status.shows(Trait.NEEDS_SERVICE):
                referrals = referrals_to_store(status.node, status.facts)
                if referrals and not is_released(status.node, status.facts):
                    calls[status.node] = Unlock(self._identity.token, False, referrals=referrals)
        if calls:
            self._caller.call(calls)

    def _read(self) -> None:
        """Raises `Unreadable` the first time in a review that a scheduler cannot be read."""
        left_out = [scheduler for scheduler, _ in self._errors]
        reading = read_quarantines([each for each in self._schedulers if each not in left_out])
        if reading.errors:
            self._errors += reading.errors
            raise reading.errors[0][1]
        # Those that were last seen in quarantine keep their places.
        hidden = {name: each for name, each in self._standings.items() if self._is_hidden(name)}
        self._standings = reading.standings | hidden
        self._quarantines |= reading.means

    def _is_hidden(self, name: str) -> bool:
        node = self._inventory.nodes.get(name)
        return node is not None and any(is_hidden_by(error, node) for _, error in self._errors)

    def _standing(self, status: Status) -> Standing:
        return self._standings.get(status.name, Standing())

    def _quarantined(self) -> set[str]:
        return {name for name, standing in self._standings.items() if standing.is_quarantined}

    def _tidy_up(self, statuses: Sequence[Status]) -> None:
        """Even a live run's reservation may be removed: that run then quarantines nothing."""
        for status in statuses:
            standing = self._standing(status)
            was_lifted = standing.quarantine is not None and not standing.is_quarantined
            # A turn that began in the quarantine may rely on its other marks.
            may_be_in_turn = status.shows(Trait.LOCKED) or status.is_unfinished or standing.claim
            if was_lifted and self._is_on:
                self._outcomes.found_lifted.add(status.name)
            if standing.reserved_by or (was_lifted and not may_be_in_turn):
                with self._outcomes.noting_trouble(status.name):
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
                self._outcomes.obstacles[status.name] = doubt
                continue
            with self._outcomes.noting_trouble(status.name):
                self._lock_if_well(status)
                self._quarantines[status.name].end(status.node)
                self._standings[status.name] = replace(standing, quarantine=None)
                self._outcomes.returned.add(status.name)
            self._caller.call({status.node: Unlock(self._identity.token, returned=False)})

    def _lock_if_well(self, status: Status) -> None:
        """Lock it and look again, or raise `Blocked`.

        A turn would rest on the quarantine's cordon, so none may begin until that is lifted.
        """
        assert status.facts
        stale_token = self._identity.token_to_replace(status.facts.host.lock)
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
                self._outcomes.obstacles[status.name] = "a second look did not show that it is down"
        sick = [status for status in suspects if self._is_due(status)]
        sick.sort(key=fitness.has_hardware_fault, reverse=True)

        reserved: list[Status] = []
        room = self._room(sick)
        for status in sick:
            if len(reserved) < room:
                with self._outcomes.noting_trouble(status.name):
                    self._quarantines[status.name].reserve(status.node, self._identity.token)
                    reserved.append(status)
            else:
                self._outcomes.over_limit.add(status.name)
        if reserved:
            self._read()
            self._begin(reserved)
            self._read()

    def _is_due(self, status: Status) -> bool:
        """Whether to quarantine it. If it is down and must be left, the cause is noted."""
        if not status.is_down or self._standing(status).is_quarantined:
            return False
        obstacle = fitness.why_exempt(status) or self._standing(status).obstacle_to_quarantine
        if not obstacle and status.name not in self._standings:
            obstacle = "no scheduler knows it"
        if obstacle:
            self._outcomes.obstacles[status.name] = obstacle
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
                self._outcomes.obstacles[status.name] = (
                    "another run of `remediate` is at work on it"
                )
        room = self._room(own)
        for status in own[:room]:
            with self._outcomes.noting_trouble(status.name):
                reason = fitness.reason_for_quarantine(status)
                self._quarantines[status.name].begin(status.node, token, reason, owner)
        self._outcomes.over_limit.update(status.name for status in own[room:])
        # A reservation that has not become a quarantine must not hold a place.
        left_out = self._outcomes.over_limit.union(
            self._outcomes.obstacles, self._outcomes.refusals
        )
        for status in own:
            if status.name in left_out:
                with self._outcomes.noting_trouble(status.name):
                    self._quarantines[status.name].tidy_up(status.node)

    def _room(self, wanted: Sequence[Status]) -> int:
        """How many of these nodes may go into quarantine, by the last read."""
        others = self._places_taken() - {status.name for status in wanted}
        return max(0, self._limit - len(others))

    def _places_taken(self) -> set[str]:
        reserved = {name for name, standing in self._standings.items() if standing.reserved_by}
        return (self._quarantined() | reserved) & self._managed
