"""What every command that reaches nodes sets up: the engine, the consoles and the signals."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click
from rich.console import Console
from rich.text import Text

from provisioner.cli.loading import selection
from provisioner.cli.options import Options
from provisioner.cli.problems import print_json, refuse
from provisioner.components.updates.wanted import Updates
from provisioner.engine.events import Failure
from provisioner.engine.runner import AnsibleEngine
from provisioner.inventory.errors import Problem
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption
from provisioner.model.order import Order
from provisioner.plan.plan import Change
from provisioner.report import documents
from provisioner.report.markdown import summary
from provisioner.report.progress import Progress
from provisioner.report.terminal import Terminal
from provisioner.report.text import bounded, printable
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.survey import Survey
from provisioner.status import Status, compare_gpus

OUT = Console(soft_wrap=True, highlight=False)
ERR = Console(soft_wrap=True, highlight=False, stderr=True)
# docs/commands.md states this.
MAX_REASON_CHARACTERS = 1000
_WINDING_DOWN = b"\nNodes in flight will finish, and no other starts. Ctrl-C again stops now.\n"


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.exit_code = 128 + number


@dataclass(frozen=True)
class Session:
    options: Options
    inventory: Inventory
    statuses: list[Status]
    out_of_service: dict[str, str]  # the other selected nodes, each with its reason
    engine: AnsibleEngine
    identity: Identity
    survey: Survey

    @property
    def log(self) -> Path:
        return self.engine.log.path

    @property
    def allowed(self) -> Disruption:
        return self.options.level(self.inventory)

    def report(
        self, changes: documents.Changes, show: Callable[[Terminal], None], applied: bool = False
    ) -> None:
        report(self.options, self.statuses, self.out_of_service, self.log, changes, show, applied)


def tell(message: str) -> None:
    ERR.print(Text(printable(message)))


def _echo(event: str) -> None:
    """What Ansible says of one event, which can hold a node's whole reply. The log has all."""
    tell(bounded(event))


def report(
    options: Options,
    statuses: Sequence[Status],
    out_of_service: Mapping[str, str],
    log: Path | None,
    changes: Callable[[Status], Sequence[Change]],
    show: Callable[[Terminal], None],
    applied: bool = False,
    order: Order | None = None,
) -> None:
    """Only `plan` has an `order`."""
    refuse_two_formats(options)
    # Here, and not with each probe: a change to one node can make another the odd one.
    compare_gpus(statuses)
    if options.as_json:
        print_json(documents.nodes(statuses, changes, log, applied, out_of_service, order))
    elif options.as_markdown and order:
        print_markdown(summary.of_plan(options.inventory_name, statuses, out_of_service, order))
    else:
        show(Terminal(OUT, log, out_of_service=out_of_service))


def refuse_two_formats(options: Options) -> None:
    if options.as_json and options.as_markdown:
        refuse(options, Problem(0, "--markdown", "cannot go with --json: give one of them"))


def print_markdown(text: str) -> None:
    """In UTF-8 whatever the locale, since it is for a file or a web page."""
    click.echo(text.encode())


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
        # The same Ctrl-C may have ended the reader, such as `tee`.
        with suppress(OSError):
            os.write(2, _WINDING_DOWN)

    signal.signal(signal.SIGINT, ask)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, _interrupt)
    if asked.is_set():
        raise Interrupted(signal.SIGINT)


@contextmanager
def connected(
    options: Options, preflight: Callable[[], None] = lambda: None, is_discovering: bool = False
) -> Iterator[Session]:
    refuse_two_formats(options)
    identity = identity_of(options)
    selected = selection(options)
    nodes = selected.over_ssh(options)
    if not shutil.which("ssh"):
        refuse(options, Problem(0, "", "ssh is not on PATH: install OpenSSH's client"))
    try:
        preflight()
    except OSError as error:
        refuse(options, Problem(0, "", str(error)))
    with interruptible(), started_engine(options) as engine:
        survey = Survey(engine, identity, options.retry)
        asked = {"updates": Updates.of(options.update), "is_being_discovered": is_discovering}
        statuses = [Status(node.model_copy(update=asked)) for node in nodes]
        yield Session(
            options, selected.inventory, statuses, selected.out_of_service, engine, identity, survey
        )


def identity_of(options: Options) -> Identity:
    """It refuses a --reason that is of no use as one."""
    if options.reason is None:
        return Identity(options.break_lock)
    reason = options.reason.strip()
    if not reason:
        refuse(options, Problem(0, "--reason", "must say why"))
    if len(reason) > MAX_REASON_CHARACTERS:
        message = f"has {len(reason)} characters, and may have {MAX_REASON_CHARACTERS}"
        refuse(options, Problem(0, "--reason", message))
    try:
        reason.encode()
    except UnicodeEncodeError:
        refuse(options, Problem(0, "--reason", "is not text in UTF-8"))
    return Identity(options.break_lock, reason)


def started_engine(options: Options) -> AnsibleEngine:
    try:
        return AnsibleEngine(options.forks, _echo if options.verbose else None)
    except OSError as error:
        tell(f"provisioner: no temporary file can be made on this machine: {error}")
        sys.exit(1)


@contextmanager
def surveyed(
    options: Options, preflight: Callable[[], None] = lambda: None, is_discovering: bool = False
) -> Iterator[Session]:
    """A session in which every selected node has been probed and has a plan."""
    with connected(options, preflight, is_discovering) as session:
        probe_all(session)
        yield session


def probe_all(session: Session) -> None:
    with Progress(ERR, "Probing"):
        session.survey.look(session.statuses)
    refuse_if_all_lack_secrets(session.options, [status.failure for status in session.statuses])


def refuse_if_all_lack_secrets(options: Options, failures: Sequence[Failure | None]) -> None:
    """`failures` has an item for each selected node. While one node can go on, so does the run."""
    causes = [failure.cause for failure in failures if failure and failure.lacks_secret]
    if causes and len(causes) == len(failures):
        refuse(options, *(Problem(0, "", cause) for cause in dict.fromkeys(causes)))
