"""Time that passes only when someone sleeps, or a test says so."""

import threading
from datetime import UTC, datetime, timedelta

SATURDAY_NOON = datetime(2026, 12, 26, 12, tzinfo=UTC)


class FakeClock:
    def __init__(self):
        self._seconds = 0.0
        self._lock = threading.Lock()

    def monotonic(self):
        return self._seconds

    def now(self):
        return SATURDAY_NOON + timedelta(seconds=self._seconds)

    def sleep(self, seconds):
        with self._lock:
            self._seconds += seconds
