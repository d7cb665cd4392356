"""Which kinds of node have been shown to survive their change, and who may try first."""

import threading
from collections.abc import Collection, Hashable
from typing import Literal

Verdict = Literal["go", "wait", "give up"]


class Canaries:
    """A kind is open, then soaking if it must, and then proved. Or else its canary is lost."""

    def __init__(self, needs_soak: bool) -> None:
        self.needs_soak = needs_soak
        self.proved: set[Hashable] = set()
        self.soaking: set[Hashable] = set()
        self.soaked_earlier: set[Hashable] = set()  # an earlier run's canary has had the change
        self.failed_soaks: dict[Hashable, str] = {}  # each with what became of the canary
        self._lost: dict[Hashable, list[str]] = {}
        self._being_changed: dict[Hashable, Hashable] = {}  # by kind, the turn that goes first
        self._lock = threading.Lock()

    def lost(self, kind: Hashable, apart_from: Collection[str] = ()) -> str | None:
        """The node that went first of this kind, if it has not come back."""
        lost = () if kind in self.proved else self._lost.get(kind, ())
        return next((name for name in lost if name not in apart_from), None)

    def setbacks(self, kinds: Collection[Hashable]) -> int:
        return sum(len(self._lost.get(kind, ())) + (kind in self.failed_soaks) for kind in kinds)

    def is_back(self, kind: Hashable) -> None:
        if kind in self.proved or kind in self.failed_soaks:
            return
        if self.needs_soak and kind not in self.soaked_earlier:
            self.soaking.add(kind)
        else:
            self.proved.add(kind)

    def begin_another_change(self) -> None:
        """Each kind needs a new canary. One that has failed still halts its kind."""
        for kind in self.proved:
            self._lost.pop(kind, None)
        self.proved.clear()
        self.soaking.clear()

    def stays_out(self, kind: Hashable, name: str) -> None:
        self._lost.setdefault(kind, []).append(name)

    # Several nodes of an open kind may wait for their jobs side by side, since nobody knows whose
    # will end first. Each asks again, from its own thread, before it is changed.

    def ask(self, turn: Hashable, kinds: Collection[Hashable], earlier_setbacks: int) -> Verdict:
        """`earlier_setbacks` are those that these kinds had when the turn was started."""
        with self._lock:
            unproved = [kind for kind in kinds if kind not in self.proved]
            if unproved and self.setbacks(kinds) > earlier_setbacks:
                return "give up"
            for kind in unproved:
                if kind in self.soaking or self._being_changed.get(kind, turn) != turn:
                    return "wait"
            self._being_changed |= dict.fromkeys(unproved, turn)
            return "go"

    def has_ended(self, turn: Hashable) -> None:
        with self._lock:
            pairs = self._being_changed.items()
            self._being_changed = {kind: other for kind, other in pairs if other != turn}
