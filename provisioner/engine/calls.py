"""What the loop can ask of a node. A call's fields are the arguments of its plugin."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from provisioner.components.component import ProbeOptions
from provisioner.components.node import Node
from provisioner.components.order import COMPONENTS
from provisioner.packaging.questions import Transaction
from provisioner.remote.probe import DEADLINE_SECONDS


@dataclass(frozen=True)
class Call:
    plugin: ClassVar[str]  # in the collection provisioner.gpu
    title: ClassVar[str]  # of its task, and so the step that a failure names
    expects: ClassVar[str] = "changed"  # a node whose reply lacks this key has failed

    @property
    def seconds(self) -> int:
        """How long the node may take."""
        return 120

    @property
    def needs_network(self) -> bool:
        return False


@dataclass(frozen=True)
class Probe(Call):
    plugin = expects = "probe"
    title = "Probe the node"
    options: ProbeOptions

    @classmethod
    def of(cls, node: Node) -> Self:
        options: ProbeOptions = {}
        for component in COMPONENTS:
            options |= component.probe_options(node)
        return cls(options)

    @property
    def seconds(self) -> int:
        return DEADLINE_SECONDS + 60

    @property
    def needs_network(self) -> bool:
        return any("network" in section for section in self.options.values())


@dataclass(frozen=True)
class AskQuestions(Call):
    plugin = "package_query"
    title = "Ask the node about its packages"
    expects = "answers"
    questions: Mapping[str, Mapping[str, Any]]  # each one's fields, by its key

    @property
    def seconds(self) -> int:
        return 900 * len(self.questions)

    @property
    def needs_network(self) -> bool:
        return True


@dataclass(frozen=True)
class Download(Call):
    plugin = "package_download"
    title = "Download packages"
    request: Transaction
    operations: tuple[str, ...]

    @property
    def seconds(self) -> int:
        return 2 * 3600

    @property
    def needs_network(self) -> bool:
        return True


@dataclass(frozen=True)
class RollCall(Call):
    """See `session.roll_call`."""

    plugin = expects = "roll_call"
    title = "Answer the roll call"
    remember: Mapping[str, Any] | None = None
    forget: Mapping[str, Any] | None = None

    @property
    def seconds(self) -> int:
        return 60


@dataclass(frozen=True)
class Lock(Call):
    """An engine follows it with the probe, since any earlier look is older than the lock."""

    plugin = "lock"
    title = "Take the lock"
    expects = "probe"
    holder: Mapping[str, str]
    replaces: str | None  # the token of a run that is known to be dead
    claim: bool = False  # the node is about to leave service


@dataclass(frozen=True)
class Unlock(Call):
    """See `session.unlock`."""

    plugin = "unlock"
    title = "Release the lock"
    run: str
    returned: bool  # the node is back in service
    failed: bool = False  # its turn has failed
    intent: str | None = None
    gpus: list[str] | None = None
    failed_disruptions: list[dict[str, str]] | None = None
    entry: Mapping[str, Any] | None = None
    referrals: list[dict[str, Any]] | None = None
    last_turn: Mapping[str, Any] | None = None
    follow_ups: list[str] | None = None
    adopt: bool = False  # it ends the node's release

    @property
    def seconds(self) -> int:
        return 60


@dataclass(frozen=True)
class BeginPass(Call):
    plugin = "begin_pass"
    title = "Record the pass in the journal"
    entry: Mapping[str, Any]
    away: int  # the seconds that its reboot may take
    reboot_for: list[dict[str, str]]
    gate: Mapping[str, Any] | None = None  # for a disruptive pass


@dataclass(frozen=True)
class NoteTurn(Call):
    """Renews the lock. Unless `turn` is None, it also records what is owed to the node."""

    plugin = "note_turn"
    title = "Record the turn in the journal"
    run: str
    turn: Mapping[str, Any] | None


@dataclass(frozen=True)
class Diagnose(Call):
    """It answers within a minute, and is made again for as long as the tests run."""

    plugin = "diagnose"
    title = "Run the diagnostics"
    expects = "diagnosis"
    run: str
    attempt: str  # the tests are started once for each of these names
    level: int
    limit: int  # in seconds
    gpus: list[dict[str, Any]]


@dataclass(frozen=True)
class AwaitWork(Call):
    plugin = "await_work"
    title = "Wait for package work"
    limit: int

    @property
    def seconds(self) -> int:
        return self.limit + 60


@dataclass(frozen=True)
class Announce(Call):
    plugin = "console_announce"
    title = "Write to the console"
    expects = "ports"
    text: str

    @property
    def seconds(self) -> int:
        return 60


@dataclass(frozen=True)
class Pause(Call):
    plugin = "pause"
    title = "Record the pause in the journal"
    entry: Mapping[str, Any]
    reason: str | None  # None resumes


@dataclass(frozen=True)
class Acknowledge(Call):
    plugin = "acknowledge"
    title = "Record the acknowledgement in the journal"
    entry: Mapping[str, Any]
    lasting: list[dict[str, Any]]  # the faults for service that the GPUs go on reporting
    lock_seen: str | None  # the token of a run that is known to be dead


@dataclass(frozen=True)
class History(Call):
    plugin = "history"
    title = "Read the journal"
    expects = "entries"


@dataclass(frozen=True)
class SurveyRelease(Call):
    plugin = "release_survey"
    title = "Find what is ours on the node"
    expects = "survey"
    purge: bool

    @property
    def seconds(self) -> int:
        return 900  # each initramfs is listed


@dataclass(frozen=True)
class Release(Call):
    plugin = "release"
    title = "Release the node"
    expects = "obstacle"
    holder: Mapping[str, str]
    replaces: str | None  # the token of a run that is known to be dead
    purge: bool
    shown: list[dict[str, str]]

    @property
    def seconds(self) -> int:
        return 3600


@dataclass(frozen=True)
class SlurmCommand(Call):
    plugin = "slurm_command"
    title = "Ask Slurm"
    expects = "output"
    argv: list[str]


@dataclass(frozen=True)
class BootTime(Call):
    plugin = "boot_time"
    title = "Read when the node booted"
    expects = "booted"
