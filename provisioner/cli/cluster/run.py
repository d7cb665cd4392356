"""cluster render, plan, check and apply: call, print, and return the exit code."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from provisioner.cli.loading import print_json, refuse, selection
from provisioner.cli.options import Options
from provisioner.cli.session import ERR, OUT, confirmed, interruptible, needs_terminal, tell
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
from provisioner.rollout.cluster import ClusterRun
from provisioner.rollout.permission import DECLINED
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


def _report(
    options: Options,
    run: ClusterRun,
    changes: Callable[[Status], Sequence[Change]],
    show: Callable[[Terminal], None],
    applied: bool = False,
) -> int:
    if options.as_json:
        print_json(documents.cluster(run.cluster, run.statuses[1:], changes, applied))
    else:
        show(Terminal(OUT, whole=run.cluster))
    return exit_code(run.statuses)


def check(options: Options, smoke: bool) -> int:
    run = ClusterRun(*_load(options))
    with interruptible(), Progress(ERR, "Reading") as progress:
        run.look()
        if smoke:
            run.smoke(progress)
    command = f"provisioner cluster apply -i {shlex.quote(str(options.inventory))}"
    return _report(options, run, lambda _: [], lambda t: t.findings(run.statuses, command))


def plan(options: Options) -> int:
    run = ClusterRun(*_load(options))
    with interruptible():
        run.look()
    return _report(
        options, run, lambda s: s.plan.changes, lambda t: t.plan(run.statuses, whole=True)
    )


def apply(options: Options, yes: bool) -> int:
    inventory, cluster, nodes = _load(options)
    needs_terminal(options, yes)
    run, level = ClusterRun(inventory, cluster, nodes), options.level(inventory)
    with interruptible():
        try:
            run.look()
            forecasts = [s.plan.forecast for s in run.statuses if s.plan.forecast is not None]
            if forecasts:
                Terminal(ERR if options.as_json else OUT, whole=run.cluster).plan(
                    run.statuses, whole=False
                )
            if forecasts and not yes:
                level = min(max(forecasts), level if options.allow else Disruption.REBOOT)
                if level:
                    tell("\nThis may restart the Operator's pods, and take GPUs from workloads.")
            if yes or not forecasts or confirmed():
                with Progress(ERR, "Applying") as progress:
                    run.converge(level, options.ignore_busy, progress)
            else:
                for status in run.statuses:
                    status.held = DECLINED if status.plan.changes else None
        finally:
            code = _report(
                options, run, lambda s: s.done, lambda t: t.applied(run.statuses), applied=True
            )
    return code
