"""The settings of a rollout, and of unattended repairs."""

from datetime import datetime, time, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from provisioner.model import values
from provisioner.model.secrets import Secret
from provisioner.model.section import Section
from provisioner.model.values import Lowered

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_LONG_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _day(text: str) -> str:
    if text.lower() not in (*DAYS, *_LONG_DAYS):
        raise ValueError(f"must be one of {', '.join(DAYS)}")
    return text[:3].lower()


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("must be a time zone such as UTC or Europe/Berlin") from None
    return name


Clock = Annotated[
    str,
    values.matching(r"([01][0-9]|2[0-3]):[0-5][0-9]", 'a time of day such as "02:00"'),
    BeforeValidator(
        lambda text: text.zfill(5).replace("24:00", "00:00") if isinstance(text, str) else text
    ),
]


class Window(Section):
    days: Annotated[tuple[Annotated[str, AfterValidator(_day)], ...], Field(min_length=1)] = DAYS
    start: Clock = Field(default="00:00", alias="from")
    end: Clock = Field(default="00:00", alias="to")
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"

    @property
    def is_given(self) -> bool:
        return bool(self.model_fields_set)

    def is_open(self, now: datetime) -> bool:
        """By the clock on the wall. A window that passes midnight belongs to its first day."""
        local = now.astimezone(ZoneInfo(self.timezone))
        start, end = time.fromisoformat(self.start), time.fromisoformat(self.end)
        if local.time() >= start:
            return DAYS[local.weekday()] in self.days and (end <= start or local.time() < end)
        yesterday = DAYS[(local.date() - timedelta(days=1)).weekday()]
        return yesterday in self.days and local.time() < end <= start

    def __str__(self) -> str:
        days = "every day" if {*self.days} == {*DAYS} else ", ".join(self.days)
        return f"{days}, {self.start} to {self.end} {self.timezone}"


class Drain(Section):
    timeout: values.Duration = "10m"
    delete_emptydir: bool = False
    force: bool = False


class Hooks(Section):
    before: values.Command | None = None
    after: values.Command | None = None
    timeout: values.Duration = "1h"


class Rollout(Section):
    allow: Annotated[Literal["safe", "restart", "reboot"], Lowered] = "safe"
    max_unavailable: values.Budget = 1
    max_failures: Annotated[int, Field(ge=0)] = 0
    window: Window = Window()
    drain: Drain = Drain()
    hooks: Hooks = Hooks()

    def budget(self, fleet: int) -> int:
        """How many nodes may be out at once. A percentage rounds down, but never to nothing."""
        if isinstance(self.max_unavailable, int):
            return self.max_unavailable
        return max(1, fleet * int(self.max_unavailable.rstrip("%")) // 100)


class Drift(Section):
    repair: Annotated[Literal["report", "safe", "restart", "reboot"], Lowered] = "report"
    max_nodes: Annotated[int, Field(ge=1)] = 5
    prometheus_file: values.LocalPath | None = None
    webhook: Secret | None = None
