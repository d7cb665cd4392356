"""Which entries of a journal `history` shows: --since, --until and --reason."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from provisioner.model.values import seconds

_DURATION = re.compile(r"([0-9]{1,5}d)?([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,7}s)?")
# fromisoformat takes any character after the date, and would read 2027-01-02+02:00 as two o'clock.
_DATE_AND_TIME = re.compile(r"[0-9-]+[T ][0-9].*")
_FORMS = (
    "must be a date such as 2027-01-02, a time such as 2027-01-02T14:00 (in UTC) or "
    "2027-01-02T14:00+01:00, or a time ago such as 7d, 12h or 1h30m"
)


@dataclass(frozen=True)
class HistoryFilter:
    since: datetime | None = None
    until: datetime | None = None
    reason: str | None = None

    def matches(self, entry: Mapping[str, Any]) -> bool:
        """An entry is of a period if any part of it is, from its start to its end."""
        if self.reason and _searchable(self.reason) not in _searchable(reason_of(entry)):
            return False
        if self.until and datetime.fromisoformat(entry["started"]) > self.until:
            return False
        ended = entry.get("ended") or entry["started"]
        return not (self.since and datetime.fromisoformat(ended) < self.since)


def reason_of(entry: Mapping[str, Any]) -> str:
    """That of a pause or an acknowledgement is in the summary of its one change."""
    command = entry.get("command")
    if command in ("pause", "acknowledge") and entry["changes"]:
        return str(entry["changes"][0]["summary"]).removeprefix(f"{command}: ")
    return str(entry.get("reason", ""))


def _searchable(text: str) -> str:
    return " ".join(text.casefold().split())


def parse_moment(text: str, now: datetime, time_of_day: time) -> datetime:
    """A date alone gets `time_of_day`. Raises `ValueError` with the forms that there are."""
    text = text.strip()
    if text and _DURATION.fullmatch(text):
        return now - timedelta(seconds=seconds(text))
    text = text.upper().removesuffix(" UTC")
    with suppress(ValueError):
        if not _DATE_AND_TIME.fullmatch(text):
            return datetime.combine(date.fromisoformat(text), time_of_day, UTC)
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise ValueError(_FORMS)
