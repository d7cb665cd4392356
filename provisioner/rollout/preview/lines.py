"""The turns that wait, in lines of those that are refused for the same reasons.

If the first of a line is refused, so would the rest be, and they are not asked. That keeps the
preview of 10,000 nodes from asking `Slots` fifty million times.
"""

import heapq
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from provisioner.inventory.rollout import Window
from provisioner.inventory.topology import Bound
from provisioner.rollout.turns.slots import Candidate
from provisioner.rollout.turns.subject import Subject


@dataclass(order=True)
class Waiting:
    """The turn of a node, or of a unit."""

    place: int  # by `IdleFirst`
    team: Sequence[Subject] = field(compare=False)
    candidates: Sequence[Candidate] = field(compare=False)
    windows: tuple[Window, ...] = field(compare=False)  # those that are ever closed
    # All that the windows, the canaries and the fleet's budget can see of it.
    shape: Hashable = field(compare=False)
    is_unhindered: bool = field(default=False, compare=False)


@dataclass(eq=False)
class Line:
    """Turns of one shape."""

    bound: Bound | None  # the rack's or the group's budget that has last refused each of them
    turns: list[Waiting] = field(default_factory=list)  # a heap

    def take(self) -> Waiting:
        return heapq.heappop(self.turns)


class Lines:
    def __init__(self, turns: Iterable[Waiting]) -> None:
        self._lines: dict[Hashable, Line] = {}
        self.refused: dict[Line, str] = {}  # in this round, each with what it waits for
        for turn in turns:
            self.join(turn, None)

    def __iter__(self) -> Iterator[Line]:
        return (line for line in self._lines.values() if line.turns)

    def join(self, turn: Waiting, bound: Bound | None) -> Line:
        inside = bound and tuple(each.name in bound.members for each in turn.candidates)
        line = self._lines.setdefault((turn.shape, bound, inside), Line(bound))
        heapq.heappush(line.turns, turn)
        return line

    def round(self) -> Iterator[Line]:
        """The line that has the next turn to offer, until all are empty or refused."""
        self.refused = {}
        for key in [key for key, line in self._lines.items() if not line.turns]:
            del self._lines[key]
        fronts = [(line.turns[0].place, line) for line in self]
        heapq.heapify(fronts)
        while fronts:
            _, line = heapq.heappop(fronts)
            if line in self.refused:
                continue
            yield line
            if line.turns and line not in self.refused:
                heapq.heappush(fronts, (line.turns[0].place, line))
