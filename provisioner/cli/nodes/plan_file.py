"""`plan -o` and `apply --plan`: save a plan, and choose the nodes of a run by one."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from provisioner.cli.options import Options
from provisioner.cli.problems import refuse
from provisioner.cli.session import Session, connected, probe_all, tell
from provisioner.clock import SYSTEM_CLOCK
from provisioner.inventory.errors import Problem
from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress
from provisioner.model.reviewed import ReviewedWork
from provisioner.plan import saved_plan
from provisioner.plan.reviewed_work import work_of
from provisioner.plan.saved_plan import PlanError, SavedPlan
from provisioner.remote.shell import put
from provisioner.status import Status


def check_destination(options: Options, path: Path) -> None:
    """Before any node is contacted. Only an earlier plan or an empty file is overwritten."""
    try:
        if not path.parent.is_dir():
            refuse(options, Problem(0, "--output", f"there is no folder {path.parent}"))
        if path.parent.resolve() in [each.resolve() for each in options.inventories]:
            message = "must not be in the inventory's folder, whose files are all merged"
            refuse(options, Problem(0, "--output", message))
        if path.exists() and not path.is_file():
            refuse(options, Problem(0, "--output", f"{path} is not a regular file"))
        if path.exists() and path.stat().st_size:
            saved_plan.load(path)
    except OSError as error:
        refuse(options, Problem(0, "--output", str(error)))
    except PlanError:
        message = f"{path} exists and is no plan that this release reads, so it is not overwritten"
        refuse(options, Problem(0, "--output", message))


def save(options: Options, path: Path, inventory: Inventory, statuses: Sequence[Status]) -> None:
    work = {status.node: _work_of(status) for status in statuses}
    plan = saved_plan.from_survey(work, inventory, options.update, SYSTEM_CLOCK.now())
    try:
        put(str(path), plan.as_bytes())
    except OSError as error:
        refuse(options, Problem(0, "--output", str(error)))


def tell_how_to_apply(options: Options, path: Path, statuses: Sequence[Status]) -> None:
    work = {status.name: _work_of(status) for status in statuses}
    level = max(each.level for each in work.values())
    command = f"provisioner apply {options.inventory_flags} --plan {shlex.quote(str(path))}"
    if options.retry:
        command += " --retry"
    tell(f"Saved the plan. Apply it with: {command} --allow {level}")
    if unplanned := [status.name for status in statuses if _has_no_plan(status)]:
        tell(f"It permits no change on {compress(unplanned)}, for which none could be planned.")
    if unsettled := [name for name in work if work[name].chooses_packages_later]:
        tell(f"On {compress(unsettled)}, a later pass chooses packages, which it cannot name yet.")


def _work_of(status: Status) -> ReviewedWork:
    if status.failure or not status.facts:
        return ReviewedWork()
    return work_of(status.plan, status.facts)


def _has_no_plan(status: Status) -> bool:
    return status.has_failed or any(finding.blocks for finding in status.findings)


@contextmanager
def surveyed_by_plan(options: Options, path: Path) -> Iterator[Session]:
    """As `surveyed`, for the plan's nodes. Each is held to what the plan has for it."""
    plan = _load(options, path)
    with connected(options) as session:
        if change := plan.inventory_difference(session.inventory):
            message = f"the inventory has changed since the plan was made: {change}. Plan again"
            refuse(options, Problem(0, "--plan", message))
        nodes = [status.node for status in session.statuses]
        outside = [node.name for node in nodes if node.name not in plan.by_name]
        if outside and options.limit is not None:
            refuse(options, Problem(0, "--limit", f"the plan does not have {compress(outside)}"))
        statuses = [Status(plan.bind(node)) for node in nodes if node.name in plan.by_name]
        if not statuses:
            refuse(options, Problem(0, "--plan", "none of its nodes is managed and in service"))
        session = replace(session, statuses=statuses)
        probe_all(session)
        yield session


def _load(options: Options, path: Path) -> SavedPlan:
    try:
        plan = saved_plan.load(path)
    except PlanError as error:
        refuse(options, Problem(0, "--plan", str(error)))
    if options.update and set(options.update) != set(plan.update):
        made = f"with --update {','.join(plan.update)}" if plan.update else "without it"
        refuse(options, Problem(0, "--update", f"the plan decides that, and was made {made}"))
    return plan
