"""What every command that reaches nodes sets up: the engine, the consoles and the signals."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.text import Text

from provisioner.cli.loading import print_json, refuse, selection
from provisioner.cli.options import Options
from provisioner.engine.events import Failure
from provisioner.engine.protocol import Engine
from provisioner.engine.runner import AnsibleEngine
from provisioner.inventory.errors import Problem
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption
from provisioner.plan.plan import Change
from provisioner.report import documents
from provisioner.report.progress import Progress
from provisioner.report.terminal import Terminal
from provisioner.report.text import bounded, printable
from provisioner.rollout.nodes.identity import Identity
from provisioner.rollout.nodes.survey import Survey
from provisioner.status import Status

OUT = Console(soft_wrap=True, highlight=False)
ERR = Console(soft_wrap=True, highlight=False, stderr=True)


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.exit_code = 128 + number


@dataclass(frozen=True)
class Session:
    options: Options
    inventory: Inventory
    statuses: list[Status]
    engine: Engine
    identity: Identity
    survey: Survey
    log: Path

    @property
    def allowed(self) -> Disruption:
        return self.options.level(self.inventory)


def tell(message: str) -> None:
    ERR.print(Text(printable(message)))


def _echo(event: str) -> None:
    """What Ansible says of one event, which can hold a node's whole reply. The log has all."""
    tell(bounded(event))


def report(
    options: Options,
    statuses: Sequence[Status],
    log: Path | None,
    changes: Callable[[Status], Sequence[Change]],
    show: Callable[[Terminal], None],
    applied: bool = False,
) -> None:
    if options.as_json:
        print_json(documents.nodes(statuses, changes, log, applied))
    else:
        show(Terminal(OUT, log))


def _interrupt(number: int, _: object) -> None:
    raise Interrupted(number)


@contextmanager
def interruptible() -> Iterator[None]:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a hang-up stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        yield
    except Interrupted as interrupted:
        tell("Interrupted.")
        sys.exit(interrupted.exit_code)


@contextmanager
def winding_down() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event. The second interrupts, as does the end of the block."""
    asked = threading.Event()

    def ask(*_: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, _interrupt)
        os.write(
            2, b"\nNodes in flight will finish, and no other starts. Ctrl-C again stops now.\n"
        )

    signal.signal(signal.SIGINT, ask)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, _interrupt)
    if asked.is_set():
        raise Interrupted(signal.SIGINT)


def needs_terminal(options: Options, yes: bool) -> None:
    if not yes and not (sys.stdin and sys.stdin.isatty()):
        refuse(
            options, Problem(0, "", "apply asks before it acts, and has no terminal: pass --yes")
        )


def confirmed() -> bool:
    try:
        return ERR.input("Apply? [y/N] ", markup=False).strip().lower() in ("y", "yes")
    except EOFError:
        return False


@contextmanager
def connected(options: Options, preflight: Callable[[], None] = lambda: None) -> Iterator[Session]:
    inventory, nodes = selection(options)
    if not shutil.which("ssh"):
        refuse(options, Problem(0, "", "ssh is not on PATH: install OpenSSH's client"))
    try:
        preflight()
    except OSError as error:
        refuse(options, Problem(0, "", str(error)))
    with (
        interruptible(),
        AnsibleEngine(options.forks, _echo if options.verbose else None) as engine,
    ):
        identity = Identity(options.break_lock)
        survey = Survey(engine, identity, options.retry)
        statuses = [Status(node) for node in nodes]
        yield Session(options, inventory, statuses, engine, identity, survey, engine.log.path)


@contextmanager
def surveyed(options: Options, preflight: Callable[[], None] = lambda: None) -> Iterator[Session]:
    """A session in which every selected node has been probed and has a plan."""
    with connected(options, preflight) as session:
        with Progress(ERR, "Probing"):
            session.survey.look(session.statuses)
        refuse_if_all_lack_secrets(options, [status.failure for status in session.statuses])
        yield session


def refuse_if_all_lack_secrets(options: Options, failures: Sequence[Failure | None]) -> None:
    """`failures` has an item for each selected node. While one node can go on, so does the run."""
    causes = [failure.cause for failure in failures if failure and failure.lacks_secret]
    if causes and len(causes) == len(failures):
        refuse(options, *(Problem(0, "", cause) for cause in dict.fromkeys(causes)))
