"""When windows open, by their own time zones."""

from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from provisioner.inventory.rollout import DAYS, Window
from provisioner.model.finding import Finding

# Windows in different zones may overlap only in summer, or only in winter.
_DAYS_AHEAD = (8, 370)
_MINUTE = timedelta(minutes=1)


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


def next_closing(window: Window, now: datetime) -> datetime | None:
    """It is None for a window that is always open."""
    zone = ZoneInfo(window.timezone)
    for days_ahead in range(_DAYS_AHEAD[0]):
        day = now.astimezone(zone).date() + timedelta(days=days_ahead)
        moment = datetime.combine(day, window.closes_at, zone).astimezone(UTC)
        if moment > now and not window.is_open(moment):
            return moment
    return None


def never_open_together(windows: Collection[Window], now: datetime) -> Finding | None:
    """For work that needs all of these. To wait for the one that is closed would be in vain."""
    if len(windows) < 2 or next_opening(windows, now):
        return None
    summary = (
        f"the work needs windows that are never open together ({'; '.join(map(str, windows))}): "
        "make the groups' rollout.window overlap"
    )
    return Finding("rollout.window", summary, waits=True)


def _start(window: Window, now: datetime, days_ahead: int) -> datetime:
    zone = ZoneInfo(window.timezone)
    day = now.astimezone(zone).date() + timedelta(days=days_ahead)
    on_the_wall = datetime.combine(day, window.opens_at)
    moment = on_the_wall.replace(tzinfo=zone).astimezone(UTC)
    # If summer time skips that time of day, the window opens as the clock jumps.
    while (moment - _MINUTE).astimezone(zone).replace(tzinfo=None) >= on_the_wall:
        moment -= _MINUTE
    return moment


def opened_on(window: Window, now: datetime) -> date:
    """For a window that is open."""
    local = now.astimezone(ZoneInfo(window.timezone))
    is_past_midnight = local.time() < window.opens_at
    return local.date() - timedelta(days=1) if is_past_midnight else local.date()
