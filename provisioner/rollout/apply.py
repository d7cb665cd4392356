"""The two phases: safe changes everywhere at once, then disruptive ones within the budget."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from provisioner.components.finding import Disruption, Finding
from provisioner.engine.events import Failure
from provisioner.inventory.model import Inventory
from provisioner.rollout import verify
from provisioner.rollout.passes import Converger
from provisioner.rollout.slots import Ending, Slots
from provisioner.status import Status

# Each node in a slot has an ansible-playbook process to itself.
MAX_IN_FLIGHT = 32


def apply(converger: Converger, inventory: Inventory, statuses: Sequence[Status]) -> None:
    permission, engine = converger.permission, converger.engine
    try:
        converger.converge(
            [s for s in statuses if permission.next_pass(s, Disruption.SAFE)], Disruption.SAFE
        )
        # Whether GPUs are busy is judged again when a node's turn comes.
        queue = {s.name: s for s in statuses if _wants_slot(s, permission.level)}
        converger.unlock([status for status in statuses if status.name not in queue])
        size = inventory.rollout.budget(len(inventory.managed))
        down = {status.name for status in statuses if _left_down(status)}
        _disrupt(converger, queue, Slots(queue, size, inventory.rollout.max_failures, down))
    finally:
        for status in converger.in_flight:
            status.failure = Failure("apply", "interrupted: apply again to finish")
        if converger.in_flight:
            engine.reap()
        engine.cancel.clear()
        for status in statuses:
            if status.plan.changes and not status.failure and not status.held:
                status.held = permission.obstacle(status)
        converger.unlock(statuses)


def _wants_slot(status: Status, level: Disruption) -> bool:
    return not status.failure and not status.held and bool(status.plan.next_pass(level))


def _disrupt(converger: Converger, queue: dict[str, Status], slots: Slots) -> None:
    running: dict[Future[Ending], str] = {}
    with ThreadPoolExecutor(MAX_IN_FLIGHT) as pool:
        try:
            while True:
                for name in slots.start(MAX_IN_FLIGHT - len(running)):
                    running[pool.submit(_take_turn, converger, queue[name])] = name
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    slots.finish(running.pop(future), future.result())
        except BaseException:
            converger.engine.cancel.set()
            raise
    summary = (
        f"the rollout halted, since {', '.join(sorted(slots.taken))} did not return to service"
    )
    for name in slots.queue:
        queue[name].held = Finding("rollout.halted", summary, waits=True)


def _left_down(status: Status) -> bool:
    return bool(status.facts and status.facts.disrupted) and not verify.in_service(status)


def _take_turn(converger: Converger, status: Status) -> Ending:
    was_down, earlier = _left_down(status), len(status.done)
    converger.converge([status], Disruption.REBOOT)
    ending: Ending = "back"
    if status in converger.disrupted and status.state in ("failed", "unreachable"):
        ending = "failed"
    elif was_down or any(c.disruption == Disruption.REBOOT for c in status.done[earlier:]):
        # A lasting fault, such as a missing GPU, does not hold the slot once the work is done.
        unfinished = was_down or status.plan.changes
        ending = "down" if unfinished and not verify.in_service(status) else "back"
    converger.unlock([status], returned=ending == "back")
    return ending
