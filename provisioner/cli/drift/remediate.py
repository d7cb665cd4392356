"""remediate: check, repair what `drift` permits, and tell the monitoring."""

import fcntl
import time
from collections.abc import Iterator

from provisioner.cli.loading import print_json
from provisioner.cli.nodes.run import converge
from provisioner.cli.options import Options
from provisioner.cli.session import Session, report, surveyed, tell
from provisioner.drift.permission import unattended
from provisioner.engine.log import state_folder
from provisioner.model.secrets import SecretError
from provisioner.remote.shell import put
from provisioner.report import prometheus, webhook
from provisioner.status import exit_code


def remediate(options: Options) -> int:
    folder, started = state_folder(), time.monotonic()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        guard = (folder / f"{options.label}.lock").open("w")
        fcntl.flock(guard, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        is_held = isinstance(error, BlockingIOError)
        tell("another `remediate` of this inventory is running" if is_held else str(error))
        if options.as_json:
            print_json({"version": 1, "nodes": {}})
        return 4 if is_held else 1
    with guard, surveyed(options) as session:
        statuses = session.statuses
        try:
            if session.inventory.drift.repair != "report":
                converge(session, unattended(session.inventory, session.identity))
        finally:
            report(
                options, statuses, session.log, lambda s: s.done, lambda t: t.remediated(statuses)
            )
        faults = list(_publish(session, time.monotonic() - started))
    for fault in faults:
        tell(fault)
    return 1 if faults else exit_code(statuses)


def _publish(session: Session, seconds: float) -> Iterator[str]:
    """Yields what went wrong."""
    drift, options = session.inventory.drift, session.options
    try:
        if drift.prometheus_file:
            put(drift.prometheus_file, prometheus.text(session.statuses, seconds).encode())
    except OSError as error:
        yield f"{drift.prometheus_file} was not written: {error.strerror}"
    try:
        if drift.webhook:
            memory = state_folder() / f"{options.label}.json"
            title = f"provisioner: {options.inventory.name}"
            webhook.notify(drift.webhook.read(), title, session.statuses, memory)
    except (webhook.WebhookError, SecretError, OSError) as error:
        yield str(error)
