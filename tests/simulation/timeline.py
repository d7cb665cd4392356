"""Simulated time. One task runs at once, so the order of events follows from the seed alone."""

import heapq
import itertools
from datetime import timedelta

from greenlet import getcurrent, greenlet

from tests.loop.fakes.clock import SATURDAY_NOON


class Timeline:
    """It is a `Clock` too. A task that sleeps lets the others run."""

    def __init__(self, seconds=0.0):
        self._seconds = seconds
        self._sleepers = []
        self._calls = {}
        self._order = itertools.count()
        self._hub = getcurrent()

    def monotonic(self):
        return self._seconds

    def now(self):
        return SATURDAY_NOON + timedelta(seconds=self._seconds)

    def sleep(self, seconds):
        self.wake(getcurrent(), seconds)
        self.suspend()

    def suspend(self):
        """Until another task wakes this one."""
        self._hub.switch()

    def wake(self, task, delay=0):
        """It takes the place of any earlier call for the same task."""
        self._calls[task] = call = next(self._order)
        heapq.heappush(self._sleepers, (self._seconds + delay, call, task))

    def start(self, function, delay=0):
        self.wake(greenlet(lambda: function(), self._hub), delay)

    def run(self):
        """Until no task is left."""
        while self._sleepers:
            seconds, call, task = heapq.heappop(self._sleepers)
            if self._calls.get(task) == call:
                del self._calls[task]
                self._seconds = seconds
                task.switch()


class Workers:
    """Turns side by side, as tasks of the timeline."""

    def __init__(self, timeline):
        self._timeline = timeline
        self._running = set()
        self._ended = {}  # what each one raised, or None
        self._waiter = None

    def start(self, name, work):
        def task():
            self._ended[name] = _raised_by(work)
            self._running.remove(name)
            if self._waiter:
                self._timeline.wake(self._waiter)
                self._waiter = None

        self._running.add(name)
        self._timeline.start(task)

    def wait_for(self, condition, seconds):
        if not condition():
            self._timeline.sleep(seconds)
        return condition()

    def notify(self):
        """Whoever waits looks again after its pause."""

    def await_any(self, seconds):
        if not self._ended:
            self._waiter = getcurrent()
            if seconds is not None:
                self._timeline.wake(self._waiter, seconds)
            self._timeline.suspend()
            self._waiter = None
        ended, self._ended = self._ended, {}
        for error in filter(None, ended.values()):
            raise error
        return list(ended)

    def await_all(self):
        self._wait_while(lambda: self._running)
        self._ended = {}

    def _wait_while(self, condition):
        while condition():
            self._waiter = getcurrent()
            self._timeline.suspend()


def _raised_by(work):
    try:
        work()
    except BaseException as error:
        return error
    return None
