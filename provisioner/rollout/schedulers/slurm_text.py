"""Reads what `scontrol show nodes` and `squeue` print. It is the same from 22.05 to 26.05."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from provisioner.components.slurm.probe.syntax import expand

JOB_FORMAT = "job|%i|%T|%e|%N"  # with no text that a job's owner chooses
_FIELD_INDENT = " " * 3
_REASON_INDENT = " " * 10  # of a reason's further lines
_REASON_STAMP = re.compile(r" \[[^\[\]]*@(\d{4}-[\d:T.+-]+)\]$")  # as [root@2026-12-26T12:00:00]
_BUSY = frozenset({"ALLOCATED", "MIXED", "COMPLETING"})
_UNREGISTERED = frozenset({"UNKNOWN", "FUTURE", "NOT_RESPONDING", "INVALID_REG", "POWERED_DOWN"})


@dataclass(frozen=True)
class SlurmNode:
    name: str
    state: tuple[str, ...]  # the base state, and then its flags
    reason: str  # it may be left over from a drain that has been lifted
    gpus: int
    booted: datetime | None  # by slurmctld's clock. A resume clears it until slurmd registers.
    slurmd_started: datetime | None  # by the node's clock
    resumes_at: datetime | None
    reason_given: datetime | None = None  # by slurmctld's clock

    @property
    def is_drained(self) -> bool:
        """Whether it is closed to new jobs, even by a reboot. Its old ones may still be running."""
        return "DRAIN" in self.state or "FAIL" in self.state

    @property
    def is_down(self) -> bool:
        return "DOWN" in self.state

    @property
    def is_busy(self) -> bool:
        """A job or an epilog is running. A suspended job does not show here."""
        return not _BUSY.isdisjoint(self.state)

    @property
    def is_registered(self) -> bool:
        return _UNREGISTERED.isdisjoint(self.state)

    @property
    def is_invalid(self) -> bool:
        """Slurm has rejected what slurmd reported, such as too few GPUs."""
        return "INVALID_REG" in self.state

    @property
    def described(self) -> str:
        state = "+".join(self.state)
        if self.reason and (self.is_drained or self.is_down):
            return f"{state} ({' '.join(self.reason.split())})"
        return state


@dataclass(frozen=True)
class Job:
    id: str
    due_to_end: datetime | None  # None without a time limit, and while its clock stands still
    is_completing: bool = False  # it has ended, but its processes or its epilog have not


def parse_nodes(text: str) -> dict[str, SlurmNode]:
    """Raises `ValueError` for text that is no list of nodes."""
    _, *records = re.split(r"(?m)^NodeName=", text)
    if not records and "No nodes in the system" not in text:
        raise ValueError("it lists no node")
    nodes = [_node(record) for record in records]
    return {node.name: node for node in nodes}


def _node(record: str) -> SlurmNode:
    """Only a line's start can be trusted, since features, reasons and comments are free text."""
    heading, *lines = record.split("\n")
    name = heading.partition(" ")[0]
    fields: dict[str, str] = {}
    key = ""
    reason_given = None
    for line in lines:
        if key == "Reason" and line.startswith(_REASON_INDENT):
            fields[key] += "\n" + line.removeprefix(_REASON_INDENT)
        elif line.startswith(_FIELD_INDENT):
            key, _, value = line.removeprefix(_FIELD_INDENT).partition("=")
            if key in ("Comment", "Extra"):
                break  # these come after all that is needed, and may have any lines in them
            if key == "Reason" and (stamp := _REASON_STAMP.search(value)):
                value = value[: stamp.start()]
                reason_given = reason_given or _time(stamp[1])
            fields.setdefault(key, value)
    if not fields.keys() >= {"State", "BootTime"}:
        raise ValueError(f"the record of {name} has no State or no BootTime")
    booted, _, slurmd_started = fields["BootTime"].partition(" SlurmdStartTime=")
    return SlurmNode(
        name=name,
        state=tuple(fields["State"].partition(" ")[0].split("+")),
        reason=fields.get("Reason", ""),
        gpus=_count_gpus(fields.get("Gres", "")),
        booted=_time(booted),
        slurmd_started=_time(slurmd_started),
        resumes_at=_time(fields.get("LastBusyTime", "").partition(" ResumeAfterTime=")[2]),
        reason_given=reason_given,
    )


def _count_gpus(gres: str) -> int:
    """From a list such as `gpu:a100:4(S:0,1),gpu:1g.10gb:7,shard:32`."""
    count = 0
    for entry in re.sub(r"\([^)]*\)", "", gres).strip().split(","):
        name, *rest = entry.split(":")
        if name == "gpu":
            count += int(rest[-1]) if rest and rest[-1].isdecimal() else 1
    return count


def parse_jobs(text: str) -> dict[str, list[Job]]:
    """Each node's jobs, from `squeue` with `JOB_FORMAT`. A job that is pending has no nodes."""
    jobs: dict[str, list[Job]] = {}
    for line in text.splitlines():
        if not line.startswith("job|"):
            continue  # a login shell may print lines of its own
        _, job_id, state, end, hostlist = line.split("|")
        job = Job(job_id, None if state == "SUSPENDED" else _time(end), state == "COMPLETING")
        for name in expand(hostlist.strip()):
            jobs.setdefault(name, []).append(job)
    return jobs


def _time(text: str) -> datetime | None:
    """The commands are run in UTC. In place of a time they print `None`, `Unknown` and the like."""
    if not text[:1].isdecimal():
        return None
    return datetime.fromisoformat(text.split()[0]).replace(tzinfo=UTC)
