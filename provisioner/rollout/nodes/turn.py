"""One node's turn: out of service, through its disruptive changes, and back.

What is owed on the way back is in the node's journal before it is incurred.
"""

import time
from typing import Any

from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.tools import Tools
from provisioner.engine.events import Failure
from provisioner.engine.protocol import Cancelled
from provisioner.inventory.rollout import Rollout
from provisioner.model.finding import Disruption, Finding
from provisioner.model.values import Program, seconds
from provisioner.rollout.nodes import verify
from provisioner.rollout.nodes.changes import Converger
from provisioner.rollout.schedulers import hooks
from provisioner.rollout.schedulers import kubernetes as drain
from provisioner.rollout.slots import Ending
from provisioner.status import Status

RENEW_SECONDS = 60


class _Stopped(Exception):
    """The status says why."""


def is_left_down(status: Status) -> bool:
    facts = status.facts
    return bool(
        facts
        and (facts.host.journal.turn or (facts.host.disrupted and not verify.in_service(status)))
    )


class Turn:
    def __init__(
        self, converger: Converger, rollout: Rollout, status: Status, tools: Tools | None
    ) -> None:
        """`tools` is given for a node that is in a cluster."""
        self._converger, self._rollout, self._status = converger, rollout, status
        self._tools = tools
        self._member = drain.Member(tools, status.node.node_name, self._tick) if tools else None
        self._renewed = time.monotonic()
        self._owed: dict[str, Any] = {}

    def take(self) -> Ending:
        converger, status = self._converger, self._status
        was_down, earlier = is_left_down(status), len(status.done)
        converger.in_flight.add(status)
        converger.lock([status])
        if status.failure or not status.facts or status not in converger.locked:
            converger.rest([status])
            return "down" if was_down else "skipped"
        self._owed = dict(status.facts.host.journal.turn)
        try:
            ending = self._work(was_down, earlier)
        except _Stopped:
            ending = "failed"
        except ClusterError as error:
            status.failure, ending = Failure("reach the cluster", str(error)), "failed"
        converger.rest([status])
        converger.unlock([status], returned=ending in ("back", "skipped"))
        return ending

    def _work(self, was_down: bool, earlier: int) -> Ending:
        converger, status = self._converger, self._status
        if any(finding.id == "rollout.paused" for finding in status.plan.findings):
            return "down" if was_down else "skipped"
        if converger.permission.could_disrupt(status):
            self._leave_service()
        converger.passes([status], Disruption.REBOOT)
        done = status.done[earlier:]
        if status in converger.disrupted and status.state in ("failed", "unreachable"):
            return "failed"
        if was_down or any(change.disruption == Disruption.REBOOT for change in done):
            # A lasting fault, such as a missing GPU, does not hold the slot once the work is done.
            unfinished = status.plan.changes or (
                was_down and status.facts and status.facts.host.disrupted
            )
            if unfinished and not verify.in_service(status):
                return "down"
        self._return_to_service(was_down or bool(done))
        return "back" if done else "skipped"

    def _leave_service(self) -> None:
        status, settings = self._status, self._rollout
        item = self._member and self._member.read()
        if not (item or settings.hooks.before or settings.hooks.after) or not status.facts:
            return
        # An earlier run saw the Node before it was changed, and so knows better.
        before = {"node": drain.standing(item, status.facts.host.boot_id)} if item else {}
        self._note({"after": True, **before, **self._owed, "run": self._converger.identity.token})
        self._hook("before", settings.hooks.before)
        if item and self._member:
            self._converger.progress(status.name, "drain")
            try:
                self._member.drain(settings.drain, self._converger.identity.owner)
            except drain.Blocked as blocked:
                summary = f"it was not drained, and is unchanged: {blocked}"
                status.held = Finding("rollout.drain", summary, waits=True)
                return
        # Only now does it count whether the GPUs are in use.
        self._converger.survey.look([status])

    def _return_to_service(self, was_changed: bool) -> None:
        status, owed = self._status, self._owed
        if not owed or not status.facts:
            return
        if "node" in owed and not self._member and status.node.cluster:
            raise ClusterError("the node may be cordoned, and its cluster cannot be read")
        if self._member and self._tools and was_changed:
            self._converger.progress(status.name, "wait for the cluster to see its GPUs")
            limit = seconds(self._tools.cluster.timeout)
            if fault := self._member.await_service(
                owed.get("node", {}), status.facts.host.boot_id, limit
            ):
                status.failure = Failure("return to service", f"{fault}, so it stays cordoned")
                raise _Stopped
            if any(finding.is_outage for finding in status.plan.findings):
                # The cluster may just have mended it, as mig-manager does lost MIG instances.
                self._converger.survey.look([status])
        if owed.get("after") and self._rollout.hooks.after:
            self._hook("after", self._rollout.hooks.after)
            self._note({**owed, "after": False})
        if self._member:
            self._member.uncordon()
        self._note({})
        status.drop("rollout.unfinished")

    def _hook(self, name: str, program: Program | None) -> None:
        if program:
            step, status = f"run the {name} hook", self._status
            self._converger.progress(status.name, step)
            if cause := hooks.run(
                program, status.node, seconds(self._rollout.hooks.timeout), self._tick
            ):
                status.failure = Failure(step, cause)
                raise _Stopped

    def _note(self, owed: dict[str, Any] | None) -> None:
        self._owed = self._owed if owed is None else owed
        self._renewed = time.monotonic()
        if failure := self._converger.note(self._status, owed):
            self._status.failure = failure
            raise _Stopped

    def _tick(self) -> None:
        if self._converger.engine.cancel.is_set():
            raise Cancelled
        if time.monotonic() - self._renewed > RENEW_SECONDS:
            self._note(None)
