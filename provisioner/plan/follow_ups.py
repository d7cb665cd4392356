"""How far a saved plan has come on a node, by the node's journal.

One pass leads to findings that no earlier probe could see: once a driver is loaded, the runtime
turns out to lack its handler. These follow-ups belong to the plan, and later drift does not. So a
finding counts as a follow-up if it shows between one of the plan's passes and the unlocking of the
node. Those that are left then are written into the pass's entry, for the next turn or run.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from provisioner.components.host.journal import Journal
from provisioner.model.finding import Finding, Trait
from provisioner.plan.plan import Plan


@dataclass(frozen=True)
class Progress:
    is_under_way: bool = False  # no run has seen the node and unlocked it since the last pass
    follow_ups: Sequence[str] = ()
    is_finished: bool = False


def progress(plan_id: str, journal: Journal) -> Progress:
    last = next((each for each in reversed(journal.recent) if each.plan == plan_id), None)
    if last is None:
        return Progress()
    if last.follow_ups is None:
        # What shows after another run's pass may be of that run's making.
        return Progress(is_under_way=last is journal.recent[-1])
    return Progress(follow_ups=last.follow_ups, is_finished=not last.follow_ups)


def to_store(plan_id: str, journal: Journal, plan: Plan) -> list[str] | None:
    """For the entry of the last pass, as the node is unlocked. None if it needs nothing."""
    if not progress(plan_id, journal).is_under_way:
        return None
    # A foreseen pass may wait for someone else, such as the Operator that loads the driver.
    foreseen = {pattern for later in plan.later for pattern in later.mends}
    return sorted(foreseen | {finding.id for finding in plan.findings if _is_work_left(finding)})


def _is_work_left(finding: Finding) -> bool:
    return bool(finding.fix) or finding.blocks or finding.has(Trait.LIMITS_UPDATE)
