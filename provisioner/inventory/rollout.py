"""The settings of a rollout, and of unattended repairs."""

from datetime import datetime, time, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from provisioner.model import values
from provisioner.model.labels import LabelName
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


def _usual_time(value: Any) -> Any:
    """Accepts 4:00 for 04:00, and 24:00 for midnight."""
    if not isinstance(value, str):
        return value
    return value.zfill(5).replace("24:00", "00:00")


Day = Annotated[str, AfterValidator(_day)]
TimeOfDay = Annotated[
    str,
    values.matching(r"([01][0-9]|2[0-3]):[0-5][0-9]", 'a time of day such as "02:00"'),
    BeforeValidator(_usual_time),
]


class Window(Section):
    """When a node may begin a disruption, by the wall clock."""

    days: Annotated[tuple[Day, ...], Field(min_length=1)] = Field(
        default=DAYS,
        description=(
            "The days on which the window opens. A window that passes midnight belongs to its "
            "first day."
        ),
    )
    start: TimeOfDay = Field(
        default="00:00",
        alias="from",
        description="The time of day at which the window opens.",
    )
    end: TimeOfDay = Field(
        default="00:00",
        alias="to",
        description=(
            "The time of day at which the window closes. If it is not after the opening time, "
            "the window closes on the next day."
        ),
    )
    timezone: Annotated[str, AfterValidator(_zone)] = Field(
        default="UTC",
        description="The time zone of the window's days and times, such as `Europe/Berlin`.",
    )

    @property
    def is_given(self) -> bool:
        return bool(self.model_fields_set)

    @property
    def opens_at(self) -> time:
        return time.fromisoformat(self.start)

    @property
    def closes_at(self) -> time:
        return time.fromisoformat(self.end)

    def is_open(self, now: datetime) -> bool:
        """By the clock on the wall. A window that passes midnight belongs to its first day."""
        local = now.astimezone(ZoneInfo(self.timezone))
        start = self.opens_at
        end = self.closes_at
        opens_today = DAYS[local.weekday()] in self.days
        if start < end:
            return opens_today and start <= local.time() < end
        # The window closes on the day after it opens.
        if local.time() >= start:
            return opens_today
        yesterday = local.date() - timedelta(days=1)
        return DAYS[yesterday.weekday()] in self.days and local.time() < end

    def __str__(self) -> str:
        days = "every day" if set(self.days) == set(DAYS) else ", ".join(self.days)
        return f"{days}, {self.start} to {self.end} {self.timezone}"


class Drain(Section):
    """How a node is drained before it is disrupted. Only `timeout` bears on Slurm."""

    timeout: values.Duration = Field(
        default="10m",
        description="How long a drain may take.",
    )
    delete_emptydir: bool = Field(
        default=False,
        description="Whether a drain may evict pods that have local data.",
    )
    force: bool = Field(
        default=False,
        description="Whether a drain may evict pods that have no controller.",
    )
    protected_first: bool = Field(
        default=False,
        description=(
            "Whether a node's other pods stay until those that a disruption budget or a webhook "
            "protects have left. A budget that waits for the other pods, as Longhorn's does, "
            "then never opens."
        ),
    )


class Hooks(Section):
    """Commands that run around each node's disruption. See docs/upgrades.md#hooks."""

    before: values.Command | None = Field(
        default=None,
        description=(
            "A command to run before each node's disruption, as a list of the program and its "
            "arguments."
        ),
    )
    after: values.Command | None = Field(
        default=None,
        description=(
            "A command to run after each node's disruption, as a list of the program and its "
            "arguments."
        ),
    )
    timeout: values.Duration = Field(
        default="1h",
        description="How long a hook may take.",
    )


class Spread(Section):
    """A budget for each rack, or each other part of the fleet."""

    by: LabelName | None = Field(
        default=None,
        description="The label whose values are the parts, such as `rack`.",
    )
    max_unavailable: values.CountOrPercentage = Field(
        default=1,
        description="How many nodes of one part may be out at once, or what percentage of them.",
    )


class GroupRollout(Section):
    """Only in a group. All but `max_unavailable` is laid over the fleet's rollout, key by key."""

    max_unavailable: values.CountOrPercentage | None = Field(
        default=None,
        description=(
            "How many of the group's nodes may be out at once, or what percentage of them. The "
            "fleet's budget holds too."
        ),
    )
    window: Window = Window()
    drain: Drain = Drain()
    hooks: Hooks = Hooks()


class Rollout(Section):
    """How disruptive changes are spread over the fleet. See docs/upgrades.md."""

    allow: Annotated[Literal["safe", "restart", "reboot"], Lowered] = Field(
        default="safe",
        description="The most that `apply --yes` may disrupt a node when `--allow` is not given.",
    )
    max_unavailable: values.CountOrPercentage = Field(
        default=1,
        description=(
            "How many nodes may be disrupted at once: a count, or a percentage of the whole "
            "inventory. A percentage is rounded down, but never to less than 1."
        ),
    )
    max_failures: Annotated[int, Field(ge=0)] = Field(
        default=0,
        description=(
            "No new node is disrupted once more than this many have failed after a disruption."
        ),
    )
    spread: Spread = Spread()
    together: LabelName | None = Field(
        default=None,
        description=(
            "A label. Nodes that share its value are drained, changed, verified and returned as "
            "one. An IMEX domain always is."
        ),
    )
    soak: values.Duration | None = Field(
        default=None,
        description=(
            "How long a canary must stay healthy, back in service, before the other nodes of its "
            "kind follow."
        ),
    )
    window: Window = Window()
    drain: Drain = Drain()
    hooks: Hooks = Hooks()

    def budget(self, fleet_size: int) -> int:
        """How many nodes may be out at once."""
        return how_many(self.max_unavailable, fleet_size)


def how_many(count_or_percentage: int | str, whole: int) -> int:
    """A percentage rounds down, but never to nothing."""
    if isinstance(count_or_percentage, int):
        return count_or_percentage
    return max(1, whole * int(count_or_percentage.rstrip("%")) // 100)


class Drift(Section):
    """What `remediate` repairs, and where it reports. See docs/drift.md."""

    repair: Annotated[Literal["report", "safe", "restart", "reboot"], Lowered] = Field(
        default="report",
        description=(
            "The most that `remediate` may disrupt a node to repair it. With `report`, it "
            "repairs nothing."
        ),
    )
    max_nodes: Annotated[int, Field(ge=1)] = Field(
        default=5,
        description=(
            "How many nodes one run of `remediate` may disrupt. As many may be in quarantine, or "
            "a tenth of the inventory if that is more."
        ),
    )
    quarantine: bool = Field(
        default=False,
        description=(
            "Whether `remediate` cordons or drains a node whose GPUs are down, until it is well. "
            "It needs `cluster` or `slurm`, and ends no pod or job."
        ),
    )
    prometheus_file: values.LocalPath | None = Field(
        default=None,
        description="The path of a file to which Prometheus metrics are written after each run.",
    )
    webhook: Secret | None = Field(
        default=None,
        description="The URL of a Slack-compatible webhook, which is told of each change.",
    )

    def quarantine_limit(self, fleet_size: int) -> int:
        """How many nodes may be in quarantine at once."""
        return max(self.max_nodes, fleet_size // 10)
