"""How far a saved plan has come on a node, by the node's journal.

One pass leads to findings that no earlier probe could see: once a driver is loaded, the runtime
turns out to lack its handler. These follow-ups belong to the plan, and later drift does not. So a
finding counts as a follow-up if it shows between one of the plan's passes and the unlocking of the
node. Those that are left then are written into the pass's entry, for the next turn or run.
"""

from collections.abc import Sequence
from enum import Enum, auto

from provisioner.components.host.journal import Journal, Pass
from provisioner.model.finding import Finding, Trait
from provisioner.plan.plan import Plan


class PlanStage(Enum):
    """Decides which findings may be mended besides those that the plan names."""

    # No run is at work on the node. Those of the plan's later passes, and the stored follow-ups.
    PENDING = auto()
    # The node has not been unlocked since one of the plan's passes. Any but a fault of a GPU.
    UNDER_WAY = auto()
    # The last pass has left nothing to do. None.
    FINISHED = auto()


def stage(plan_id: str, journal: Journal) -> PlanStage:
    last = _last_pass(plan_id, journal)
    if last is None or last.follow_ups:
        return PlanStage.PENDING
    if last.follow_ups is not None:
        return PlanStage.FINISHED
    # What shows after another run's pass may be of that run's making.
    return PlanStage.UNDER_WAY if last is journal.recent[-1] else PlanStage.PENDING


def stored(plan_id: str, journal: Journal) -> Sequence[str]:
    """The ids, or patterns of ids, that were left to mend when the node was last unlocked."""
    last = _last_pass(plan_id, journal)
    return (last.follow_ups or ()) if last else ()


def to_store(plan_id: str, journal: Journal, plan: Plan) -> list[str] | None:
    """The follow-ups to write as the node is unlocked, or None if no pass waits for them."""
    if stage(plan_id, journal) is not PlanStage.UNDER_WAY:
        return None
    # A foreseen pass may wait for someone else, such as the Operator that loads the driver.
    foreseen = {pattern for later in plan.later for pattern in later.mends}
    return sorted(foreseen | {finding.id for finding in plan.findings if _is_work_left(finding)})


def _last_pass(plan_id: str, journal: Journal) -> Pass | None:
    return next((each for each in reversed(journal.recent) if each.plan == plan_id), None)


def _is_work_left(finding: Finding) -> bool:
    return bool(finding.fix) or finding.blocks or finding.has(Trait.LIMITS_UPDATE)
