"""The disruption budget, as a state machine with no I/O."""

from collections import deque
from collections.abc import Collection, Iterable
from typing import Literal

# `down` is a node that waits with its GPUs out of service.
Ending = Literal["back", "down", "failed"]


class Slots:
    def __init__(
        self, queue: Iterable[str], size: int, max_failures: int, down: Collection[str] = ()
    ) -> None:
        """`down` are nodes that an earlier run left out of service. They go first, if at all."""
        self.queue = deque(sorted(queue, key=lambda name: name not in down))
        self.size, self.max_failures = size, max_failures
        self.taken = set(down) - set(self.queue)
        self.failures = 0

    def start(self, most: int) -> list[str]:
        """The nodes that may begin now."""
        room = 0 if self.failures > self.max_failures else self.size - len(self.taken)
        started = [self.queue.popleft() for _ in range(min(room, most, len(self.queue)))]
        self.taken.update(started)
        return started

    def finish(self, name: str, ending: Ending) -> None:
        """Only a node that is back in service gives up its slot."""
        self.failures += ending == "failed"
        if ending == "back":
            self.taken.remove(name)
