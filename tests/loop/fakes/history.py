"""Everything that the loop does to the fakes, in order, and the means to interfere with it."""

import threading
from collections import defaultdict


class Killed(BaseException):
    """The controller has died, so nothing more that it tries has any effect."""


class History:
    def __init__(self):
        self.events = []  # each is a node's name and a word, such as "lock" or "reboot"
        self._actions = defaultdict(list)
        self._events_until_kill = None
        self._lock = threading.Lock()

    def record(self, name, event):
        """A fake calls this just before the event takes effect."""
        with self._lock:
            if self._events_until_kill == 0:
                raise Killed
            if self._events_until_kill is not None:
                self._events_until_kill -= 1
            self.events.append((name, event))
            actions = self._actions.pop((name, event), [])
        for action in actions:
            action()

    def before(self, name, event, action):
        """Call `action` once, just before this next happens."""
        self._actions[name, event].append(action)

    def kill_after(self, count):
        """Let so many more events happen. None lets the controller live."""
        self._events_until_kill = count

    def of(self, name, *only):
        """One node's events: all of them, or only those that are given."""
        own = [event for node, event in self.events if node == name]
        return [event for event in own if event in only or not only]

    def nodes(self, event):
        """The nodes that this happened to, once for each time."""
        return [name for name, happened in self.events if happened == event]
