"""Which of its rules keeps `Slots` from giving a turn. Each is put to a copy that has no other."""

import sys
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass

from provisioner.inventory.topology import Bound, Topology
from provisioner.rollout.turns.canaries import Canaries
from provisioner.rollout.turns.slots import Candidate, Outages, Slots


@dataclass(frozen=True)
class Canary:
    kind: Hashable


@dataclass(frozen=True)
class FleetBudget:
    """With it go the other rules for the whole fleet: its failures and its control plane."""


Constraint = Canary | FleetBudget | Bound
_NO_TOPOLOGY = Topology()


def binding(slots: Slots, team: Sequence[Candidate], outages: Outages) -> Constraint:
    """For a team that `slots` has refused. Of several, the one that binds the most nodes."""
    refusing = (each for each in _constraints(slots, team) if refuses(slots, each, team, outages))
    return next(refusing, FleetBudget())


def _constraints(slots: Slots, team: Sequence[Candidate]) -> Iterator[Constraint]:
    for kind in dict.fromkeys(each.kind for each in team):
        if kind not in slots.canaries.proved:
            yield Canary(kind)
    yield FleetBudget()
    bounds = dict.fromkeys(b for each in team for b in slots.topology.bounds.get(each.name, ()))
    yield from sorted(bounds, key=lambda bound: -len(bound.members))


def refuses(
    slots: Slots, constraint: Constraint, team: Sequence[Candidate], outages: Outages
) -> bool:
    trial = copy(slots)
    trial.topology = _NO_TOPOLOGY
    if not isinstance(constraint, FleetBudget):
        trial.size = sys.maxsize
    if isinstance(constraint, Canary):
        team, outages = [each for each in team if each.kind == constraint.kind], Outages()
    else:
        trial.canaries = Canaries(needs_soak=False)
        trial.canaries.proved = {each.kind for each in team}
    if isinstance(constraint, Bound):
        inside = [each.name for each in team if each.name in constraint.members]
        trial.topology = Topology(bounds=dict.fromkeys(inside, (constraint,)))
    return not trial.choose([team], outages, most=1)


def described(slots: Slots, constraint: Constraint, outages: Outages, soak: str | None) -> str:
    """What is waited for. `soak` is the setting."""
    if isinstance(constraint, Bound):
        return f"{constraint.title} ({constraint.size})"
    if isinstance(constraint, Canary):
        if constraint.kind in slots.canaries.soaking:
            return f"the canary's soak ({soak})"
        return "the canary"
    if slots.at_once <= len(slots.running) < slots.size:
        return f"the {slots.at_once} turns that a run takes at once (--forks raises that)"
    if len(slots.failed | outages.failed) > slots.max_failures:
        return f"rollout.max_failures ({slots.max_failures})"
    if len(slots.running) < slots.size and outages.control_plane & slots.running.keys():
        return f"the budget of {slots.size}, or the rest of the control plane"
    return f"the budget of {slots.size}"
