"""cluster render, plan, check and apply: call, print, and return the exit code."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from provisioner.cli.loading import print_json, refuse, selection
from provisioner.cli.options import Options
from provisioner.cli.session import ERR, OUT, confirmed, interruptible, needs_terminal, tell
from provisioner.clock import SYSTEM_CLOCK
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import render as files
from provisioner.components.kubernetes.settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory.errors import Problem
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption
from provisioner.plan.plan import Change
from provisioner.report import documents
from provisioner.report.progress import Progress
from provisioner.report.terminal import Terminal
from provisioner.report.text import printable
from provisioner.rollout.cluster.apply import apply as apply_to_cluster
from provisioner.rollout.cluster.survey import ClusterSurvey
from provisioner.rollout.permission import Permission, decline, level_to_confirm
from provisioner.status import Status, exit_code


def _load(options: Options) -> tuple[Inventory, Cluster, list[Node]]:
    inventory, nodes = selection(options, unmanaged=True)
    if not (inventory.cluster and inventory.cluster.operator.version):
        message = "is required for the cluster commands: give the chart's, such as v26.7.0"
        refuse(options, Problem(0, "cluster.operator.version", message), in_file=True)
    return inventory, inventory.cluster, nodes


def render(options: Options, folder: Path) -> int:
    inventory, cluster, _ = _load(options)
    wanted = files.files(inventory, cluster)
    try:
        files.write(folder, wanted)
    except OSError as error:
        refuse(options, Problem(0, "--output", str(error)))
    if options.as_json:
        print_json({"version": 1, "files": sorted(wanted)})
    else:
        click.echo("\n".join(printable(str(folder / name)) for name in sorted(wanted)))
    return 0


def _survey(options: Options) -> ClusterSurvey:
    inventory, cluster, nodes = _load(options)
    return ClusterSurvey(inventory, Tools(cluster), nodes, SYSTEM_CLOCK)


def _report(
    options: Options,
    survey: ClusterSurvey,
    changes: Callable[[Status], Sequence[Change]],
    show: Callable[[Terminal], None],
    applied: bool = False,
) -> None:
    if options.as_json:
        print_json(documents.cluster(survey.cluster, survey.statuses[1:], changes, applied))
    else:
        show(Terminal(OUT, whole=survey.cluster))


def check(options: Options, smoke: bool) -> int:
    survey = _survey(options)
    with interruptible(), Progress(ERR, "Reading") as progress:
        survey.look()
        if smoke:
            survey.run_test_pods(progress)
    command = f"provisioner cluster apply -i {shlex.quote(str(options.inventory))}"
    _report(
        options, survey, lambda _: [], lambda terminal: terminal.findings(survey.statuses, command)
    )
    return exit_code(survey.statuses)


def plan(options: Options) -> int:
    survey = _survey(options)
    with interruptible():
        survey.look()
    _report(
        options,
        survey,
        lambda status: status.plan.changes,
        lambda terminal: terminal.plan(survey.statuses, whole=True),
    )
    return exit_code(survey.statuses)


def apply(options: Options, yes: bool) -> int:
    survey = _survey(options)
    needs_terminal(options, yes)
    console = ERR if options.as_json else OUT
    with interruptible():
        try:
            survey.look()
            has_work = any(status.plan.changes for status in survey.statuses)
            level: Disruption | None = options.level(survey.inventory)
            if has_work:
                Terminal(console, whole=survey.cluster).plan(survey.statuses, whole=False)
            if has_work and not yes:
                level = _ask(options, survey)
            if level is None:
                decline(survey.statuses)
            else:
                permission = Permission(level, options.ignore_busy)
                with Progress(ERR, "Applying") as progress:
                    apply_to_cluster(survey, permission, SYSTEM_CLOCK, progress)
        finally:
            _report(
                options,
                survey,
                lambda status: status.done,
                lambda terminal: terminal.applied(survey.statuses),
                applied=True,
            )
    return exit_code(survey.statuses)


def _ask(options: Options, survey: ClusterSurvey) -> Disruption | None:
    """The level that the user grants, or None if they decline."""
    at_most = options.level(survey.inventory) if options.allow else Disruption.REBOOT
    level = level_to_confirm(survey.statuses, at_most)
    if level > Disruption.SAFE:
        tell("\nThis may restart the Operator's pods, and take GPUs from workloads.")
    return level if confirmed() else None
