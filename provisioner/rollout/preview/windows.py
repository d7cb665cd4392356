"""When windows open, by their own time zones."""

from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from provisioner.inventory.rollout import DAYS, Window

# Windows in different zones may overlap only in summer, or only in winter.
_DAYS_AHEAD = (8, 370)


def is_always_open(window: Window) -> bool:
    return window.start == window.end and set(window.days) == set(DAYS)


def next_opening(windows: Collection[Window], now: datetime) -> datetime | None:
    """The first moment after `now` at which one opens and all are open, if there is any."""
    for days in _DAYS_AHEAD:
        openings = sorted(_start(window, now, day) for window in windows for day in range(days))
        for moment in openings:
            if moment > now and all(window.is_open(moment) for window in windows):
                return moment
    return None


def _start(window: Window, now: datetime, days_ahead: int) -> datetime:
    zone = ZoneInfo(window.timezone)
    day = now.astimezone(zone).date() + timedelta(days=days_ahead)
    return datetime.combine(day, window.opens_at, zone).astimezone(UTC)


def opened_on(window: Window, now: datetime) -> date:
    """For a window that is open."""
    local = now.astimezone(ZoneInfo(window.timezone))
    is_past_midnight = local.time() < window.opens_at
    return local.date() - timedelta(days=1) if is_past_midnight else local.date()
