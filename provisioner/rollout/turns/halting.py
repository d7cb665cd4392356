"""The words for a rollout that cannot go on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress
from provisioner.model.finding import Finding, Trait
from provisioner.rollout.turns.fleet import Cause, Fleet
from provisioner.rollout.turns.slots import Slots
from provisioner.rollout.turns.subject import Subject
from provisioner.status import Status

JUST_MISSED = Finding("lock.held", "another run held the node just now: apply again", waits=True)
TOLD_TO_STOP = Finding("rollout.halted", "the run was told to stop: apply again", waits=True)
_WAYS_OUT = (
    "Apply again once that is mended. To go on without a node, set its `out_of_service` in the "
    "inventory. --ignore-outages discounts only nodes that are out for reasons of their own"
)
_WAYS_OUT_OF_A_SOAK = (
    "Take the change back in the inventory, or mend the canary and apply again. To try another "
    "canary, set its `out_of_service`"
)


def halted(summary: str) -> Finding:
    return Finding("rollout.halted", summary, waits=True)


class Halt:
    """Why the slots have no room, by the last look at the fleet."""

    def __init__(self, slots: Slots, fleet: Fleet) -> None:
        self._slots = slots
        outages = fleet.outages()
        self._held = outages.held
        causes = {name: absence.cause for name, absence in fleet.absences.items()}
        causes |= dict.fromkeys(slots.left_out, Cause.UNFINISHED)
        causes |= dict.fromkeys(slots.failed, Cause.FAILED)
        self._causes = causes
        failed = {name: causes[name] for name in slots.failed | outages.failed}
        self._has_too_many_failures = len(failed) > slots.max_failures
        if self._has_too_many_failures:
            self._of_the_fleet = _used_up(f"rollout.max_failures ({slots.max_failures})", failed)
        else:
            self._of_the_fleet = _used_up(f"the budget of {slots.size}", causes)
        in_cluster = set(filter(fleet.claim_in_cluster, causes)) - outages.held
        if in_cluster:
            advice = f"The turn of {compress(in_cluster)} is for `cluster apply` to finish"
            self._of_the_fleet = halted(f"{self._of_the_fleet.summary}. {advice}")
        if quarantined := causes.keys() & fleet.quarantined:
            advice = f"Once well, {compress(quarantined)} is for `remediate` to return"
            self._of_the_fleet = halted(f"{self._of_the_fleet.summary}. {advice}")

    def reason_for(self, team: Sequence[Subject], soak: str | None) -> Finding:
        """`team` has the nodes of one turn, and `soak` says what is left of their canary's."""
        names = {subject.status.name for subject in team}
        if names & self._held:
            return JUST_MISSED
        if self._has_too_many_failures:
            return self._of_the_fleet
        canaries = self._slots.canaries
        for subject in team:
            if canary := canaries.lost(subject.kind):
                return halted(
                    f"the rollout halted, since the canary {canary} has not come back. {_WAYS_OUT}"
                )
            if fault := canaries.failed_soaks.get(subject.kind):
                summary = f"the rollout halted, since {fault}. {_WAYS_OUT_OF_A_SOAK}"
                return Finding("rollout.soak", summary, waits=True)
        others = {name: cause for name, cause in self._causes.items() if name not in names}
        if len(others) + len(names) > self._slots.size:
            return self._of_the_fleet
        for name in sorted(names):
            for bound in self._slots.topology.bounds.get(name, ()):
                inside = {each: others[each] for each in others.keys() & bound.members}
                if len(inside) + len(names & bound.members) > bound.size:
                    return _used_up(f"{bound.title} ({bound.size})", inside)
        if soak:
            return Finding("rollout.soak", f"{soak}: apply again", waits=True)
        return self._of_the_fleet


def _used_up(limit: str, causes: Mapping[str, Cause]) -> Finding:
    """`limit` names what these nodes have used up, such as the budget."""
    names = defaultdict(list)
    for name, cause in causes.items():
        names[cause].append(name)
    listed = "; ".join(
        f"{compress(names[cause])} ({cause.value})" for cause in Cause if cause in names
    )
    return halted(f"the rollout halted, since {limit} is used up by {listed}. {_WAYS_OUT}")


def forecast_halt(inventory: Inventory, statuses: Sequence[Status]) -> str | None:
    """For `check`, whose hints would otherwise promise a repair that `apply` will not make."""
    out = {s.name for s in statuses if not s.facts or s.shows(Trait.LOCKED) or s.is_unfinished}
    has_others_waiting = any(s.plan.forecast and s.name not in out for s in statuses)
    if len(out) < inventory.budget or not has_others_waiting:
        return None
    return (
        "Disruptive fixes on serving nodes will wait, whatever --limit says: the budget of "
        f"{inventory.budget} is used up by {compress(out)}.\n"
        "See `provisioner explain rollout.halted`."
    )
