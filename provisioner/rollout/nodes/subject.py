"""A node's changes as the subject of a turn. Its claim is its lock, with a note in its journal."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from provisioner.components.diagnostics.assess import level_to_pass
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import answering, workloads
from provisioner.components.host.journal import LastTurn
from provisioner.engine.calls import NoteTurn
from provisioner.engine.events import Failure
from provisioner.model.finding import Disruption, Finding, Trait
from provisioner.rollout.nodes import (
    changes,
    diagnostics,
    downloads,
    gate,
    last_turn,
    locks,
    peers,
    verify,
)
from provisioner.rollout.nodes.purpose import purpose_of
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.schedulers.kubernetes import NODE_BEFORE
from provisioner.rollout.schedulers.protocol import CurrentTurn, Owed
from provisioner.rollout.turns import keeping_out
from provisioner.rollout.turns.purpose import Purpose
from provisioner.rollout.turns.subject import Patiently, Subject
from provisioner.stage import Stage
from provisioner.status import Status


class NodeSubject:
    is_on_the_node = True

    def __init__(self, run: Run, status: Status) -> None:
        self.status = status
        self._run = run
        self._is_first_to_disrupt = False  # the journal's `disrupted` is of this turn's making
        self._answering_at_first = self._answering()
        self._answering_before_changes = self._answering_at_first
        self._arrival = gate.on_arrival(status)
        self._was_diagnosed = False  # in this turn
        self._goal_at_first = ""
        self._was_cut_off = False  # from its IMEX peers, before anything was changed
        self._changes_began: float | None = None
        self._returned_from: LastTurn | None = None  # in this run

    @property
    def _facts(self) -> Facts:
        assert self.status.facts, "a node that wants a turn has been probed"
        return self.status.facts

    @property
    def kind(self) -> Hashable:
        host = self._facts.host
        # A canary that stays on one driver proves nothing of another.
        driver = self._run.inventory.nodes[self.status.name].driver.version
        return host.os, host.machine, tuple(gpu.device for gpu in self._facts.gpus.pci), driver

    @property
    def may_be_serving(self) -> bool:
        return self._facts.may_be_serving

    @property
    def needs_scheduler(self) -> bool:
        if NODE_BEFORE in self.owed or self._facts.has_kubelet:
            return True
        return self.may_be_serving and not self.status.node.kubernetes.exclude

    @property
    def boot_id(self) -> str:
        return self._facts.host.boot_id

    @property
    def is_due(self) -> bool:
        return self._run.permission.could_disrupt(self.status)

    @property
    def is_unfinished(self) -> bool:
        return self.status.is_unfinished

    @property
    def is_disrupted(self) -> bool:
        return self.is_unfinished and self._facts.host.disrupted

    @property
    def has_disruptive_work(self) -> bool:
        plan = self.status.plan
        # A node that is blocked has no changes planned, however far behind it is.
        is_blocked = any(finding.blocks for finding in plan.findings)
        return bool(plan.forecast) or plan.has_withheld_fix or is_blocked

    def obstacle_to_change(self, assumes_idle: bool) -> Finding | None:
        permission = replace(self._run.permission, assumes_idle=assumes_idle)
        return permission.obstacle_to_all_work(self.status)

    @property
    def is_busy(self) -> bool:
        return bool(workloads(self._facts))

    @property
    def goal(self) -> str:
        return last_turn.goal(self._run.inventory.nodes[self.status.name], self.status)

    @property
    def last_turn(self) -> LastTurn | None:
        return self._returned_from or self._facts.host.journal.last_turn

    @property
    def earlier_turns(self) -> Mapping[str, float]:
        return self._facts.host.journal.turn_seconds()

    @property
    def purpose(self) -> Purpose:
        limit = self._run.permission.level_limit(self.status, self.status.plan.forecast)
        return purpose_of(self.status, limit.level)

    def fault_since_last_turn(self, counts_reboot: bool) -> str | None:
        assert self.last_turn
        return last_turn.fault_since(self.last_turn, self.status, counts_reboot)

    @property
    def is_paused(self) -> bool:
        return self.status.shows(Trait.PAUSED)

    @property
    def owed(self) -> Owed:
        journal = self._facts.host.journal
        return {} if journal.has_mere_claim or not self.is_unfinished else journal.turn

    @property
    def unfitness(self) -> str | None:
        return self._outage() or next((fault.headline for fault in self._faults()), None)

    @property
    def may_recover(self) -> bool:
        is_hardware_at_fault = any(fault.has(Trait.GPU_FAULT) for fault in self._faults())
        return not (self._outage() or is_hardware_at_fault)

    @property
    def _is_disrupted(self) -> bool:
        """The journal is marked before a pass, which may then stop without having done anything."""
        if self._is_first_to_disrupt:
            return self.status.stage is Stage.DISRUPTED
        return self._facts.host.disrupted

    def _faults(self) -> list[Finding]:
        if not self._is_disrupted:
            return []
        found = gate.faults(self.status, self._facts.host.journal.gate, bool(self.owed))
        if self.needs_diagnostics:
            # The test is made again, since a person may have mended what it found.
            return [each for each in found if not each.has(Trait.FAILED_DIAGNOSTICS)]
        return found

    def _outage(self) -> str | None:
        return (
            self._fault_for_schedulers() or self._earlier_turns_fault() or self._this_turns_fault()
        )

    def _fault_for_schedulers(self) -> str | None:
        """No hook or scheduler is told that a node is good unless all of its GPUs answer."""
        if not self.owed:
            return None
        status = self.status
        return verify.silent_gpus(status) or verify.fewer_gpus(status, self._answering_at_first)

    def _earlier_turns_fault(self) -> str | None:
        if not self._facts.host.disrupted or self._is_first_to_disrupt:
            return None
        return verify.silent_gpus(self.status) or verify.outage(self.status)

    def _this_turns_fault(self) -> str | None:
        """A fault that the node came with, such as a missing GPU, does not hold the slot."""
        status = self.status
        if not any(change.disruption == Disruption.REBOOT for change in status.done):
            return None
        if not self._answering():
            return verify.silent_gpus(status)
        lost = verify.fewer_gpus(status, self._answering_before_changes)
        return lost or (verify.outage(status) if status.plan.changes else None)

    def _answering(self) -> int:
        return answering(self.status.node, self._facts)

    @property
    def incurable_unfitness(self) -> str | None:
        """A reboot may wake a GPU that is on the bus. Nothing that this tool does finds another."""
        is_any_asleep = self._answering() < sum(gpu.on_bus for gpu in self._facts.gpus.pci)
        if is_any_asleep and self.status.plan.forecast == Disruption.REBOOT:
            return None
        return verify.gone_gpu(self.status)

    @property
    def obstacle_to_diagnostics(self) -> str | None:
        """A node that serves nobody loses nothing by its turn, as on its first install."""
        if not (level_to_pass(self.status.node, self._facts) and self.may_be_serving):
            return None
        for finding in self.status.plan.findings:
            is_beyond_repair = (
                finding.has(Trait.GPU_FAULT) and finding.is_outage and not finding.fix
            )
            if (gate.prevents_diagnostics(finding) and not finding.fix) or is_beyond_repair:
                return finding.headline
        return None

    @property
    def needs_diagnostics(self) -> bool:
        facts = self._facts
        level = level_to_pass(self.status.node, facts)
        can_be_run = facts.gpus.answering and facts.diagnostics and facts.diagnostics.has_dcgmi
        if not (level and can_be_run and self._is_disrupted) or self._was_diagnosed:
            return False
        # A run that was killed after the pass may have handed the node back already.
        return not facts.host.journal.gate.has_passed(level, self.boot_id)

    def begin(self) -> Owed:
        """The journal gets that with the first disruptive pass, whether or not anything is owed."""
        self._arrival = gate.on_arrival(self.status)
        self._was_diagnosed = False
        self._goal_at_first = self.goal
        self._was_cut_off = self.status.shows(Trait.DEPENDS_ON_PEERS) and not self.is_disrupted
        return {}

    def look(self) -> None:
        self._run.survey.look([self.status])

    def change(self, turn: CurrentTurn) -> bool:
        self._is_first_to_disrupt = not self._facts.host.disrupted
        if self._is_first_to_disrupt:
            self._changes_began = self._run.clock.monotonic()
        self._answering_before_changes = self._answering()
        arrival = gate.after_leaving_service(self._arrival, self.status)
        changes.converge(self._run, [self.status], Disruption.REBOOT, arrival)
        return self.status.stage is Stage.DISRUPTED

    def await_peers(self, turn: CurrentTurn) -> str | None:
        """As with any fault, one that it came with does not keep it out."""
        fault = peers.await_in_turn(self._run, self.status, turn)
        returns_to_someone = self._arrival.was_serving or self.owed
        return fault if returns_to_someone and not self._was_cut_off else None

    def diagnose(self, patiently: Patiently) -> Finding | None:
        self._was_diagnosed = True
        level = level_to_pass(self.status.node, self._facts)
        return diagnostics.run_diagnostics(self._run, self.status, level, patiently)

    def keep_out(self, unfitness: str) -> None:
        if self._outage():
            keeping_out.for_outage(self.status, unfitness)
        else:
            obstacle = self._run.permission.obstacle(self.status)
            keeping_out.for_faults(self.status, self._faults(), obstacle)

    def note(self, owed: Owed | None) -> Failure | None:
        call = NoteTurn(self._run.identity.token, owed)
        return self._run.engine.call({self.status.node: call})[self.status.name].failure

    def release(self, returned: bool, failed: bool) -> Failure | None:
        if returned and self._is_disrupted and not self._run.permission.is_unattended:
            began, now = self._changes_began, self._run.clock.monotonic()
            seconds = None if began is None else round(now - began)
            self._returned_from = last_turn.ending_now(self.status, self._goal_at_first, seconds)
        return locks.end_turn(self._run, self.status, returned, failed, self._returned_from)


class NodeClaims:
    def __init__(self, run: Run, checks_again: bool) -> None:
        """`checks_again` says that time has passed since each node's packages were downloaded."""
        self._run = run
        self._checks_again = checks_again

    def prepare(self, subjects: Sequence[Subject]) -> None:
        if self._checks_again:
            downloads.download(self._run, [subject.status for subject in subjects])

    def claim(self, subjects: Sequence[Subject]) -> list[Subject]:
        locks.lock(self._run, [subject.status for subject in subjects], claim=True)
        missed = [s for s in subjects if s.status.failure or not s.status.stage.holds_lock]
        self.withdraw(missed)
        return [subject for subject in subjects if subject not in missed]

    def withdraw(self, subjects: Sequence[Subject]) -> None:
        for subject in subjects:
            self._run.end_work(subject.status)
        locks.unlock(self._run, [subject.status for subject in subjects])
