"""Work that goes on side by side. A simulation hands the loop workers of its own."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

# Each turn has a thread and a process to itself, whatever the budget allows.
MAX_IN_FLIGHT = 32


class Workers(Protocol):
    def start(self, name: str, work: Callable[[], None]) -> None: ...

    def await_any(self) -> list[str]:
        """Wait until some work has ended, and return the names. What it raised is raised here."""

    def await_all(self) -> None:
        """Wait until all work has ended, however it ends."""


class Threads:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(MAX_IN_FLIGHT)
        self._running: dict[Future[None], str] = {}

    def start(self, name: str, work: Callable[[], None]) -> None:
        self._running[self._pool.submit(work)] = name

    def await_any(self) -> list[str]:
        ended = wait(self._running, return_when=FIRST_COMPLETED).done
        for future in ended:
            future.result()
        return [self._running.pop(future) for future in ended]

    def await_all(self) -> None:
        wait(self._running)
        self._running.clear()
