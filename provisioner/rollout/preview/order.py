"""The order in which `apply` would give surveyed nodes their turns, and how long that may take."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from provisioner.inventory.model import Inventory
from provisioner.model.finding import Finding
from provisioner.model.order import Estimate, Held, Order, TurnLength
from provisioner.rollout.nodes.apply import slots_for
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.nodes.survey import Survey
from provisioner.rollout.preview import surveyed
from provisioner.rollout.preview.lengths import Lengths
from provisioner.rollout.preview.rehearsal import Rehearsal
from provisioner.rollout.schedulers.protocol import Scheduler
from provisioner.rollout.turns.queue import is_serving
from provisioner.rollout.turns.soak import Soaks
from provisioner.rollout.turns.subject import Subject
from provisioner.rollout.turns.units import Units
from provisioner.rollout.workers import Threads
from provisioner.status import Status

_LEFT_OUT = ("harmless work and downloads", "drains whose end is not known", "failures")


def preview(
    inventory: Inventory,
    statuses: Sequence[Status],
    permission: NodePermission,
    schedulers: Sequence[Scheduler] | None,
    now: datetime,
    state_folder: Path,
    forks: int,
) -> Order:
    """It only reads the schedulers, and with None not even that. The statuses stay as they are."""
    if not any(status.plan.forecast or status.is_unfinished for status in statuses):
        return Order()
    run = _imagined_run(inventory, permission, schedulers or (), now, state_folder, forks)
    everyone = {each.name: surveyed.SurveyedSubject(run, each) for each in statuses if each.facts}
    wanting = [each for each in everyone.values() if _wants_turn(each, permission)]
    held = _not_permitted(everyone)
    if not wanting:
        return Order(held=_by_reason(held))

    slots, fleet = slots_for(run), surveyed.SurveyedFleet(run, statuses)
    jobs, lengths = surveyed.SurveyedJobs(run), Lengths(everyone.values())
    selected = {status.name for status in statuses}
    units = Units(slots, everyone, selected, lambda subject: is_serving(subject, fleet))
    soaks = Soaks(run, slots.canaries, fleet)
    teams = units.teams(wanting)

    not_due = [each for each in everyone.values() if not each.is_due]
    if forerunners := [each for each in not_due if each.last_turn]:
        soaks.take_over([each for each in wanting if each.is_due], forerunners, units)
    rehearsal = Rehearsal(run, slots, fleet, units, soaks, jobs, lengths)
    due = [team for team in teams if any(each.is_due for each in team)]
    rehearsal.play(teams)

    by_kind = lengths.by_kind(rehearsal.changed)
    return Order(
        waves=rehearsal.waves,
        held=_by_reason(rehearsal.held | held),
        out=rehearsal.out,
        only_drained=[e.status.name for team in due for e in team if not e.has_disruptive_work],
        lengths=by_kind,
        estimate=_estimate(rehearsal, by_kind),
        unread=list(dict.fromkeys([*fleet.unread, *jobs.unread])),
        notes=_notes(inventory, statuses, has_schedulers=schedulers is not None),
    )


def _imagined_run(
    inventory: Inventory,
    permission: NodePermission,
    schedulers: Sequence[Scheduler],
    now: datetime,
    state_folder: Path,
    forks: int,
) -> Run:
    engine = surveyed.NoEngine(forks)
    return Run(
        inventory,
        permission.identity,
        engine,
        schedulers,
        surveyed.ImaginedClock(now),
        Threads(),
        show=lambda name, activity: None,
        winding_down=threading.Event(),
        state_folder=state_folder,
        permission=permission,
        survey=Survey(engine, permission.identity),
    )


def _wants_turn(subject: Subject, permission: NodePermission) -> bool:
    if subject.is_unfinished and not subject.is_paused:
        return permission.wants_turn(subject.status)
    return subject.is_due


def _not_permitted(subjects: Mapping[str, Subject]) -> dict[str, Finding]:
    obstacles = {
        name: subject.obstacle_to_change(assumes_idle=True)
        for name, subject in subjects.items()
        if subject.status.plan.forecast and not (subject.is_due or subject.status.failure)
    }
    return {name: obstacle for name, obstacle in obstacles.items() if obstacle}


def _by_reason(reasons: Mapping[str, Finding]) -> list[Held]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason.id, reason.summary].append(name)
    return [Held(own, reasons[own[0]]) for own in names.values()]


def _estimate(rehearsal: Rehearsal, lengths: Sequence[TurnLength]) -> Estimate | None:
    if all(each.seconds is None for each in lengths):
        return None
    leaves_out = list(_LEFT_OUT)
    if any(each.seconds is None for each in lengths):
        leaves_out.insert(0, "the turns that have no duration")
    if rehearsal.held:
        leaves_out.insert(0, "the nodes that are held")
    windows = len(rehearsal.windows_used) or None
    return Estimate(rehearsal.seconds, rehearsal.ends, windows, leaves_out)


def _notes(inventory: Inventory, statuses: Sequence[Status], has_schedulers: bool) -> list[str]:
    notes = []
    if not has_schedulers and (inventory.cluster or any(each.node.slurm for each in statuses)):
        notes.append("no scheduler was asked, so drains and jobs that only it knows are left out")
    if len(statuses) < len(inventory.managed):
        notes.append(
            "nodes outside --limit were not asked, and any that is out uses the budget too"
        )
    return notes
