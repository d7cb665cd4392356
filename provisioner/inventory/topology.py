"""How a fleet's shape binds its rollouts: the nodes that go together, and the budgets of parts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from provisioner.components.node import Node
from provisioner.inventory.names import compress
from provisioner.inventory.rollout import GroupRollout, Rollout, Spread, how_many

# Each member of a unit has a thread and a process to itself, all at once, whatever --forks says.
MAX_UNIT = 256


@dataclass(frozen=True)
class Unit:
    """Two or more nodes that take one turn."""

    title: str  # such as "the IMEX domain rack-a"
    members: tuple[str, ...]


@dataclass(frozen=True)
class Bound:
    """At most `size` of these nodes may be out at once."""

    title: str  # such as "rollout.spread for rack=r12"
    members: frozenset[str]
    size: int


@dataclass(frozen=True)
class Topology:
    """Both mappings go by a node's name, and leave out the nodes that nothing binds."""

    units: Mapping[str, Unit] = field(default_factory=dict)
    bounds: Mapping[str, Sequence[Bound]] = field(default_factory=dict)

    def why_too_large(self, unit: Unit, budget: int) -> str | None:
        """Why the unit could have no turn even if every other node were in service."""
        count = len(unit.members)
        opening = f"{unit.title} takes one turn with all of its {count} nodes"
        if count > MAX_UNIT:
            return f"{opening}, and at most {MAX_UNIT} can: split it"
        if count > budget:
            return f"{opening}, but the budget is {budget}: raise rollout.max_unavailable"
        for bound in dict.fromkeys(b for name in unit.members for b in self.bounds.get(name, ())):
            inside = bound.members.intersection(unit.members)
            if len(inside) > bound.size:
                return (
                    f"{opening}, but {bound.title} lets only {bound.size} of {compress(inside)} "
                    "be out: raise it"
                )
        return None


def topology_of(
    nodes: Sequence[Node], rollout: Rollout, groups: Mapping[str, GroupRollout]
) -> Topology:
    """`nodes` are those that a command can disrupt."""
    bounds = defaultdict(list)
    for bound in (*_spread(nodes, rollout.spread), *_of_groups(nodes, groups)):
        for name in bound.members:
            bounds[name].append(bound)
    return Topology(_units(nodes, rollout.together), dict(bounds))


def _spread(nodes: Sequence[Node], spread: Spread) -> Iterator[Bound]:
    for value, members in names_by_value(nodes, spread.by).items():
        size = how_many(spread.max_unavailable, len(members))
        yield Bound(f"rollout.spread for {spread.by}={value}", frozenset(members), size)


def _of_groups(nodes: Sequence[Node], groups: Mapping[str, GroupRollout]) -> Iterator[Bound]:
    for group, rollout in groups.items():
        if rollout.max_unavailable is not None:
            members = frozenset(node.name for node in nodes if group in node.group)
            size = how_many(rollout.max_unavailable, len(members))
            yield Bound(f"the budget of the group {group}", members, size)


def names_by_value(nodes: Iterable[Node], label: str | None) -> dict[str, list[str]]:
    """The nodes' names, by their values of the label."""
    found = defaultdict(list)
    for node in nodes:
        if label in node.labels:
            found[str(node.labels[label])].append(node.name)
    return found


def _units(nodes: Sequence[Node], together: str | None) -> dict[str, Unit]:
    """Sets that share a node become one unit."""
    sets = defaultdict(list)
    for node in nodes:
        if node.imex.domain:
            sets[f"the IMEX domain {node.imex.domain}"].append(node.name)
    for value, members in names_by_value(nodes, together).items():
        sets[f"the unit {together}={value}"] = members

    place = {node.name: index for index, node in enumerate(nodes)}
    units: dict[str, Unit] = {}
    for title, members in sets.items():
        overlapping = {units[name] for name in members if name in units}
        everyone = set(members).union(*(unit.members for unit in overlapping))
        if len(everyone) == 1:
            continue
        if len(everyone) > len(members):
            title = f"{title}, with the IMEX domains that reach into it,"
        unit = Unit(title, tuple(sorted(everyone, key=place.__getitem__)))
        units |= dict.fromkeys(everyone, unit)
    return units
