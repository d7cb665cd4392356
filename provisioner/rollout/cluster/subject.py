"""A Node's disruptive changes as the subject of a turn. Its claim is an annotation."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from provisioner.clock import Clock
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import labels_of
from provisioner.cluster.client.paths import node_path
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import Phase, View, poll
from provisioner.engine.events import Failure
from provisioner.model.finding import Finding, Trait
from provisioner.model.values import seconds
from provisioner.plan.plan import Change
from provisioner.remote.shell import LOCK_LOST
from provisioner.rollout.cluster import gate
from provisioner.rollout.cluster.node_locks import IN_A_TURN_OF_APPLY
from provisioner.rollout.cluster.run import ClusterRun
from provisioner.rollout.cluster.survey import step_of
from provisioner.rollout.schedulers import kubernetes_claim as claims
from provisioner.rollout.schedulers.kubernetes_cordon import has_our_cordon_note
from provisioner.rollout.schedulers.protocol import Claim, CurrentTurn, Owed, StepFailed
from provisioner.rollout.turns import keeping_out
from provisioner.rollout.turns.halting import JUST_MISSED
from provisioner.rollout.turns.purpose import Purpose, reasons_for
from provisioner.rollout.turns.subject import Patiently, Subject
from provisioner.status import Status

_STEP = "record the turn on the Node"
_DRIVER_VERSION = "nvidia.com/cuda.driver-version.full"  # a label of GPU Feature Discovery


class _Lost(Exception):
    """The Node's claim is no longer this run's."""


@dataclass
class _TurnClock:
    """A step can wait for long. While it does, this keeps its turn alive."""

    clock: Clock
    turn: CurrentTurn | None = None

    def monotonic(self) -> float:
        return self.clock.monotonic()

    def now(self) -> datetime:
        return self.clock.now()

    def sleep(self, seconds: float) -> None:
        if self.turn:
            self.turn.keep_alive()
        self.clock.sleep(seconds)


class ClusterSubject:
    is_on_the_node = False
    may_be_serving = True
    needs_scheduler = True
    boot_id = None
    incurable_unfitness = None  # a new layout or driver may well mend it
    may_recover = False  # `change` has waited for that
    # The GPUs that these turns change are the Operator's or in MIG mode, beyond the host's DCGM.
    needs_diagnostics = False
    obstacle_to_diagnostics = None
    is_paused = False  # a paused node is not claimed
    is_busy = False  # its scheduler tells that
    # Nothing in the cluster keeps a Node's last turn, so a soak lasts only as long as its run.
    goal = ""
    last_turn = None

    def __init__(
        self, run: ClusterRun, status: Status, phase: Phase | None, obstacle: Finding | None = None
    ) -> None:
        """It is for the changes of `phase`. With None, it is only returned to service.

        `obstacle` is why it has not asked for a turn, although it has such changes.
        """
        assert run.survey.view, "a cluster that has a plan has been read"
        self.status = status
        self.owed: Owed = {}
        self._run = run
        self._phase = phase
        self._obstacle = obstacle
        self._view: View = run.survey.view
        self._clock = _TurnClock(run.context.clock)
        self._is_disrupted = False
        self._new_faults: list[Finding] = []
        self._boot_at_return: str | None = None

    @property
    def kind(self) -> Hashable:
        item = self._view.live.nodes.get(self.status.node.node_name)
        system = dig(item, "status", "nodeInfo", "osImage")
        return system, labels_of(item).get("nvidia.com/gpu.machine"), self.status.node.gpus.model

    @property
    def is_due(self) -> bool:
        return bool(self._permitted_changes()) and not self._obstacle

    @property
    def is_disrupted(self) -> bool:
        return self.is_unfinished

    @property
    def has_disruptive_work(self) -> bool:
        changes = self.status.plan.changes
        return any(each.disruption and step_of(each).phase == self._phase for each in changes)

    def obstacle_to_change(self, assumes_idle: bool) -> Finding | None:
        """Nothing drains a unit's member here, so even one without work must be found idle."""
        if self._obstacle or assumes_idle:
            return self._obstacle
        try:
            return self._run.busy_gpus(self._view, self.status)
        except ClusterError as error:
            raise StepFailed(Failure("list the pods", str(error))) from error

    @property
    def earlier_turns(self) -> Mapping[str, float]:
        return {}

    @property
    def purpose(self) -> Purpose:
        """The toolkit is the Operator's, and no turn changes it."""
        node, changes = self.status.node, self._permitted_changes()
        item = self._view.live.nodes.get(node.node_name)
        driver = labels_of(item).get(_DRIVER_VERSION, "")
        kernel = dig(item, "status", "nodeInfo", "kernelVersion") or ""
        is_moved = bool(changes) and self._phase == Phase.MOVES
        return Purpose(
            disruption=str(max(each.disruption for each in changes)) if changes else "none",
            **reasons_for(changes),
            old_driver=driver,
            new_driver=(node.driver.version or "") if is_moved else driver,
            old_kernel=kernel,
            new_kernel=kernel,
        )

    def fault_since_last_turn(self, counts_reboot: bool) -> str | None:
        if counts_reboot and self._reported_boot() != self._boot_at_return:
            return "it has rebooted"
        return self.unfitness

    def _reported_boot(self) -> str | None:
        item = self._view.live.nodes.get(self.status.node.node_name)
        boot_id: str | None = dig(item, "status", "nodeInfo", "bootID")
        return boot_id

    def await_peers(self, turn: CurrentTurn) -> str | None:
        return None

    @property
    def is_unfinished(self) -> bool:
        return self.status.is_unfinished

    @property
    def unfitness(self) -> str | None:
        return self._outage() or next((fault.headline for fault in self._new_faults), None)

    def _outage(self) -> str | None:
        for finding in self.status.plan.findings:
            if finding.is_outage and finding.has(Trait.GPU_GONE):
                return finding.summary
        return None

    def begin(self) -> Owed:
        self._is_disrupted = bool(self.owed)
        if self._is_disrupted or not self.is_due:
            return {}
        return gate.on_arrival(self._run, self.status.node)

    def look(self) -> None:
        self._look_at_cluster()
        if self._is_disrupted:
            self._new_faults = gate.new_faults(self._run, self.status.node, self.owed)

    def _look_at_cluster(self) -> None:
        self._view = self._run.survey.look_at(self.status, self._clock) or self._view

    def change(self, turn: CurrentTurn) -> bool:
        status = self.status
        if not self.has_disruptive_work:
            return False
        try:
            # The last look came after the cordon, so no pod can have arrived since.
            busy = self._run.busy_gpus(self._view, status)
        except ClusterError as error:
            status.fail(Failure("list the pods", str(error)))
            return False
        if busy:
            status.leave_waiting(busy)
        changes = self._permitted_changes()
        if not changes:
            return False
        self._clock.turn = turn
        self._is_disrupted = True
        for change in changes:
            if not status.failure:
                self._run.perform(status, change)
        if not status.failure:
            poll(self._has_settled, seconds(self._view.cluster.timeout), self._clock)
        return True

    def _has_settled(self) -> bool:
        self._look_at_cluster()
        return not self.status.failure and self._outage() is None

    def diagnose(self, patiently: Patiently) -> Finding | None:
        return None

    def keep_out(self, unfitness: str) -> None:
        if self._outage():
            keeping_out.for_outage(self.status, unfitness)
        else:
            self.status.fail(gate.failure(self.status.node, self._new_faults))

    def _permitted_changes(self) -> list[Change]:
        if self.status.is_stopped:
            return []
        return [
            change
            for change in self.status.plan.changes
            if change.disruption and step_of(change).phase == self._phase
            if not (self._run.lacks_permission(self.status, change) or step_of(change).obstacle)
        ]

    def claim(self) -> bool:
        """The API server lets only one of two writers win."""
        context = self._run.context

        def take(item: Document | None) -> Document | None:
            found = claims.claim_on(item, context.clock)
            if not item or (found and found.lock and not context.identity.may_take(found.lock)):
                self.status.leave_waiting(JUST_MISSED)
            elif not found and has_our_cordon_note(item):
                self.status.leave_waiting(IN_A_TURN_OF_APPLY)
            else:
                self.owed = found.owed if found else {}
                has_failed = bool(found and found.has_failed)
                claims.hold(item, context.identity, context.clock, self.owed, has_failed)
            return item

        try:
            self._run.survey.tools.edit(node_path(self.status.node.node_name), take)
        except ClusterError as error:
            self.status.fail(Failure(_STEP, str(error)))
        if not self.status.is_stopped:
            self._look_at_cluster()
        return not self.status.is_stopped

    def note(self, owed: Owed | None) -> Failure | None:
        context = self._run.context
        if owed is not None:
            self.owed = owed

        def renew(item: Document, claim: Claim) -> None:
            claims.hold(item, context.identity, context.clock, self.owed, claim.has_failed)

        failure = self._edit_claim(renew)
        # The node's own lock only keeps `apply` off it, so a silent node does not end the turn.
        of_node = self._run.node_locks.renew(self.status)
        return of_node if of_node and of_node.kind == LOCK_LOST else failure

    def release(self, returned: bool, failed: bool) -> Failure | None:
        self._boot_at_return = self._reported_boot()
        failure = self.give_up_claim(returned, failed)
        self._run.node_locks.unlock([self.status])
        return failure

    def give_up_claim(self, returned: bool = False, failed: bool = False) -> Failure | None:
        def end(item: Document, claim: Claim) -> None:
            if returned or not claim.owed:
                claims.remove(item)
            else:
                claims.leave_unfinished(item, claim.owed, failed or claim.has_failed)

        return self._edit_claim(end)

    def _edit_claim(self, edit: Callable[[Document, Claim], None]) -> Failure | None:
        context = self._run.context

        def change(item: Document) -> Document:
            claim = claims.claim_on(item, context.clock)
            if not (claim and claim.is_of(context.identity.token)):
                raise _Lost
            edit(item, claim)
            return item

        try:
            self._run.survey.tools.edit(node_path(self.status.node.node_name), change)
        except ClusterError as error:
            return Failure(_STEP, str(error), error.is_unreachable)
        except _Lost:
            cause = "this run's lock expired or was broken, and another run took it"
            return Failure(_STEP, cause, kind=LOCK_LOST)
        return None


class ClusterClaims:
    def __init__(self, run: ClusterRun, subjects: Sequence[ClusterSubject]) -> None:
        self._run = run
        self._subjects = {subject.status: subject for subject in subjects}
        self._asked_for: list[Subject] = []

    def prepare(self, subjects: Sequence[Subject]) -> None:
        """There is nothing to download."""

    def claim(self, subjects: Sequence[Subject]) -> list[Subject]:
        self._asked_for += subjects
        self._run.node_locks.lock([subject.status for subject in subjects])
        locked = [subject for subject in subjects if not subject.status.is_stopped]
        claimed = [subject for subject in locked if self._subjects[subject.status].claim()]
        self.withdraw([subject for subject in subjects if subject not in claimed])
        return claimed

    def withdraw(self, subjects: Sequence[Subject]) -> None:
        for subject in subjects:
            self._subjects[subject.status].give_up_claim()
        self._run.node_locks.unlock([subject.status for subject in subjects])

    def withdraw_all(self) -> None:
        """After an interruption. What is owed stays on the Nodes, for the next run."""
        self.withdraw(self._asked_for)
