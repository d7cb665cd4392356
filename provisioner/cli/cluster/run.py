"""cluster render, plan, check and apply: call, print, and return the exit code."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import click

from provisioner.cli.confirming import if_confirmed, is_confirmed, names_at, needs_terminal
from provisioner.cli.loading import Selection, selection
from provisioner.cli.options import Options
from provisioner.cli.problems import print_json, refuse
from provisioner.cli.session import (
    ERR,
    OUT,
    identity_of,
    interruptible,
    started_engine,
    tell,
    winding_down,
)
from provisioner.clock import SYSTEM_CLOCK
from provisioner.cluster.client.tools import FastTools
from provisioner.cluster.desired import objections
from provisioner.cluster.desired import render as files
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.engine.log import state_folder
from provisioner.engine.runner import AnsibleEngine
from provisioner.inventory.errors import Problem
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption
from provisioner.plan.plan import Change
from provisioner.report import documents
from provisioner.report.progress import Progress
from provisioner.report.terminal import Terminal
from provisioner.report.text import printable
from provisioner.rollout.cluster.apply import apply as apply_to_cluster
from provisioner.rollout.cluster.node_locks import NodeLocks
from provisioner.rollout.cluster.run import ClusterRun
from provisioner.rollout.cluster.survey import ClusterSurvey
from provisioner.rollout.context import Context
from provisioner.rollout.permission import Permission, decline
from provisioner.rollout.schedulers import configured
from provisioner.rollout.workers import Threads
from provisioner.status import Status, exit_code


def _load(options: Options) -> tuple[Selection, Cluster]:
    selected = selection(options)
    inventory = selected.inventory
    if not (inventory.cluster and inventory.cluster.operator.version):
        message = "is required for the cluster commands: give the chart's, such as v26.7.0"
        refuse(options, _with_file(inventory, Problem(0, "cluster.operator.version", message)))
    if problems := objections.unworkable(inventory, inventory.cluster):
        refuse(options, *problems)
    return selected, inventory.cluster


def _with_file(inventory: Inventory, missing: Problem) -> Problem:
    """Name the file that has the most of a missing setting's section. It has no line there.

    For a setting of nodes, which any file may give, that is the file whose `cluster` needs it.
    """
    location = tuple(missing.path.split("."))
    if location[0] != "cluster":
        location = ("cluster", "operator", "version")
    return replace(missing, file=inventory.problem_at(location, missing.message).file)


def render(options: Options, folder: Path) -> int:
    selected, cluster = _load(options)
    if problems := objections.unrenderable(selected.inventory, cluster):
        refuse(options, *(_with_file(selected.inventory, problem) for problem in problems))
    wanted = files.files(selected.inventory, cluster)
    try:
        files.write(folder, wanted)
    except OSError as error:
        refuse(options, Problem(0, "--output", str(error)))
    if options.as_json:
        print_json({"version": 1, "files": sorted(wanted)})
    else:
        click.echo("\n".join(printable(str(folder / name)) for name in sorted(wanted)))
    return 0


def _survey(options: Options) -> tuple[ClusterSurvey, dict[str, str]]:
    """Also the selected nodes that are out of service, which it leaves out."""
    identity = identity_of(options)
    selected, cluster = _load(options)
    survey = ClusterSurvey(
        selected.inventory,
        FastTools(cluster),
        selected.in_service,
        SYSTEM_CLOCK,
        identity,
        options.policy_edits,
    )
    return survey, selected.out_of_service


def _report(
    options: Options,
    survey: ClusterSurvey,
    out_of_service: dict[str, str],
    changes: Callable[[Status], Sequence[Change]],
    show: Callable[[Terminal], None],
    applied: bool = False,
) -> None:
    if options.as_json:
        print_json(
            documents.cluster(survey.cluster, survey.statuses[1:], changes, applied, out_of_service)
        )
    else:
        show(Terminal(OUT, whole=survey.cluster, out_of_service=out_of_service))


def check(options: Options, smoke: bool) -> int:
    survey, out_of_service = _survey(options)
    with interruptible(), Progress(ERR, "Reading") as progress:
        survey.look()
        if smoke:
            survey.run_test_pods(progress)
    command = f"provisioner cluster apply {options.inventory_flags}"
    _report(
        options,
        survey,
        out_of_service,
        lambda _: [],
        lambda terminal: terminal.findings(survey.statuses, command),
    )
    return exit_code(survey.statuses)


def plan(options: Options) -> int:
    survey, out_of_service = _survey(options)
    with interruptible():
        survey.look()
    _report(
        options,
        survey,
        out_of_service,
        lambda status: status.plan.changes,
        lambda terminal: terminal.plan(survey.statuses, whole=True),
    )
    return exit_code(survey.statuses)


def apply(options: Options, yes: bool) -> int:
    survey, out_of_service = _survey(options)
    needs_terminal(options, yes)
    console = ERR if options.as_json else OUT
    permission = Permission(
        options.level(survey.inventory), options.ignore_busy, ignore_outages=options.ignore_outages
    )
    with interruptible(), started_engine(options) as engine:
        context = _context(survey, engine)
        node_locks = NodeLocks(context)
        try:
            survey.look()
            has_work = any(s.plan.changes or s.is_unfinished for s in survey.statuses)
            if has_work and (warning := node_locks.connect(survey.nodes)):
                survey.warn(warning)
            if has_work:
                Terminal(console, whole=survey.cluster).plan(survey.statuses, whole=False)
            must_ask = has_work and not yes
            if must_ask:
                permission = if_confirmed(permission, options, survey.statuses)
                if names_at(Disruption.RESTART, permission):
                    tell("\nThis may restart the Operator's pods, and take GPUs from workloads.")
            if must_ask and not is_confirmed():
                decline(survey.statuses)
            else:
                with winding_down() as asked_to_stop, Progress(ERR, "Applying") as progress:
                    context = replace(
                        context,
                        show=progress,
                        show_tally=progress.tally,
                        winding_down=asked_to_stop,
                    )
                    apply_to_cluster(ClusterRun(context, survey, permission, node_locks))
        finally:
            _report(
                options,
                survey,
                out_of_service,
                lambda status: status.done,
                lambda terminal: terminal.applied(survey.statuses),
                applied=True,
            )
    return exit_code(survey.statuses)


def _context(survey: ClusterSurvey, engine: AnsibleEngine) -> Context:
    """The real engine, schedulers and clock. It shows no progress yet."""
    inventory, folder = survey.inventory, state_folder()
    return Context(
        inventory,
        survey.identity,
        engine,
        configured.schedulers(
            inventory, SYSTEM_CLOCK, engine.log.write, folder, drains=False, tools=survey.tools
        ),
        SYSTEM_CLOCK,
        Threads(),
        show=lambda name, activity: None,
        winding_down=threading.Event(),
        state_folder=folder,
    )
