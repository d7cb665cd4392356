"""remediate: check, repair what `drift` permits, and tell the monitoring."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from provisioner.cli.nodes.converging import converge
from provisioner.cli.nodes.scheduling import schedulers_of
from provisioner.cli.options import Options
from provisioner.cli.problems import FleetUnknown, as_line, print_json, warn
from provisioner.cli.session import Session, surveyed, tell
from provisioner.drift import unknown_fleet
from provisioner.drift.permission import unattended
from provisioner.drift.quarantine import QuarantineKeeper
from provisioner.engine.log import state_folder
from provisioner.inventory.rollout import Drift
from provisioner.model.secrets import SecretError
from provisioner.remote.shell import put, read_bytes
from provisioner.report import prometheus, webhook
from provisioner.status import exit_code


def remediate(options: Options) -> int:
    folder = state_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        guard = (folder / f"{options.resolved_label}.lock").open("w")
        fcntl.flock(guard, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        is_held = isinstance(error, BlockingIOError)
        tell("another `remediate` of this inventory is running" if is_held else str(error))
        if options.as_json:
            print_json({"version": 1, "nodes": {}})
        return 4 if is_held else 1
    with guard:
        try:
            return _check_and_repair(options)
        except FleetUnknown as unknown:
            for fault in _publish_unknown_fleet(options, unknown):
                tell(fault)
            raise


def _check_and_repair(options: Options) -> int:
    started = time.monotonic()
    with surveyed(options) as session:
        warn(options, session.inventory)
        statuses = session.statuses
        permission = unattended(session.inventory, session.identity)
        keeper = _quarantine_keeper(session)
        try:
            keeper.around(statuses, repair=lambda: converge(session, permission))
        finally:
            session.report(lambda status: status.done, lambda each: each.remediated(statuses))
        faults = _publish(session, time.monotonic() - started)
    for warning in keeper.stranded():
        tell(f"warning: {warning}")
    if keeper.error:
        faults.append(keeper.error)
    for fault in faults:
        tell(fault)
    return 1 if faults else exit_code(statuses)


def _quarantine_keeper(session: Session) -> QuarantineKeeper:
    inventory, engine = session.inventory, session.engine
    schedulers = schedulers_of(session)
    return QuarantineKeeper(inventory, schedulers, engine, session.survey, session.identity)


def _publish(session: Session, seconds: float) -> list[str]:
    """Publish the run's result, and return what went wrong."""
    inventory, options = session.inventory, session.options

    def write_metrics(path: Path) -> None:
        prometheus.write(path, inventory, session.statuses, seconds, options.label)

    def post(url: str) -> None:
        unknown_fleet.tell_recovery(url, _title(options), _outage_marker(options))
        with _webhook_state(options) as state_file:
            webhook.notify(url, _title(options), session.statuses, state_file)

    return _tell_monitoring(inventory.drift, write_metrics, post)


def _publish_unknown_fleet(options: Options, unknown: FleetUnknown) -> list[str]:
    """Publish that no node was checked, and return what went wrong."""

    def write_metrics(path: Path) -> None:
        prometheus.mark_fleet_unknown(path, options.label)

    def post(url: str) -> None:
        cause = as_line(unknown.problems[0])
        unknown_fleet.tell_failure(url, _title(options), cause, _outage_marker(options))

    return _tell_monitoring(unknown.drift, write_metrics, post)


def _tell_monitoring(
    drift: Drift, write_metrics: Callable[[Path], None], post: Callable[[str], None]
) -> list[str]:
    """Feed each output that `drift` names, even if the other fails, and return the faults."""
    faults = []
    try:
        if drift.prometheus_file:
            write_metrics(Path(drift.prometheus_file))
    except OSError as error:
        faults.append(f"{drift.prometheus_file} was not written: {error.strerror}")
    try:
        if drift.webhook:
            post(drift.webhook.read())
    except (webhook.WebhookError, SecretError, OSError) as error:
        faults.append(str(error))
    return faults


def _title(options: Options) -> str:
    return f"provisioner: {options.inventory_name}"


def _outage_marker(options: Options) -> Path:
    return state_folder() / f"{options.resolved_label}.unknown"


@contextmanager
def _webhook_state(options: Options) -> Iterator[Path]:
    """One state for every spelling of the inventory's path.

    A copy under the path as it is spelt carries the state over when a link in that path moves.
    """
    state_file = state_folder() / f"{options.resolved_label}.json"
    copy = state_folder() / f"{options.label}.json"
    if not state_file.exists():
        put(str(state_file), read_bytes(str(copy)), 0o600)
    yield state_file
    put(str(copy), read_bytes(str(state_file)), 0o600)
