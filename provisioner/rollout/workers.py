"""Work that goes on side by side. A simulation hands the loop workers of its own."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol


class Workers(Protocol):
    def start(self, name: str, work: Callable[[], None]) -> None: ...

    def await_any(self, seconds: float | None) -> list[str]:
        """Wait until some work has ended, and return the names. What it raised is raised here."""

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        """For one piece of work that depends on others. Returns whether the condition came true."""

    def notify(self) -> None:
        """Say that such a condition may have."""

    def await_all(self) -> None:
        """Wait until all work has ended, however it ends."""


class Threads:
    def __init__(self) -> None:
        # No turn may wait for a thread. The slots limit how many there are.
        self._pool = ThreadPoolExecutor(sys.maxsize)
        self._news = threading.Condition()
        self._running: dict[Future[None], str] = {}

    def start(self, name: str, work: Callable[[], None]) -> None:
        self._running[self._pool.submit(work)] = name

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        with self._news:
            return self._news.wait_for(condition, seconds)

    def notify(self) -> None:
        with self._news:
            self._news.notify_all()

    def await_any(self, seconds: float | None) -> list[str]:
        ended = wait(self._running, seconds, return_when=FIRST_COMPLETED).done
        for future in ended:
            future.result()
        return [self._running.pop(future) for future in ended]

    def await_all(self) -> None:
        wait(self._running)
        self._running.clear()
