"""Probe nodes, and ask questions until each one has a plan."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from provisioner.components.facts import Facts, parse
from provisioner.components.node import Node
from provisioner.engine.calls import AskQuestions, AwaitWork, Probe
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.protocol import Caller
from provisioner.model.reply import FactsError, Raw
from provisioner.plan import saved_facts
from provisioner.plan.plan import assess
from provisioner.plan.staleness import held_to_review, without_finished_update
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes import membership
from provisioner.rollout.nodes.update_versions import UpdateVersions
from provisioner.status import Status

MAX_ROUNDS = 10
ORPHAN_SECONDS = 900


class Survey:
    """It changes nothing on a node, and needs no lock."""

    def __init__(
        self,
        caller: Caller,
        identity: Identity,
        retries: bool = False,
        consult_cluster: Callable[[Sequence[Status]], None] = membership.ask_cluster,
    ) -> None:
        """`retries` says that a person wants failed disruptions to be tried again."""
        self._caller = caller
        self._identity = identity
        self._retries = retries
        self._consult_cluster = consult_cluster
        self._update_versions = UpdateVersions()

    def look(self, statuses: Sequence[Status]) -> None:
        outcomes = self._caller.call({status.node: Probe.of(status.node) for status in statuses})
        self.plan_from_outcomes(statuses, outcomes)
        _fail_duplicate_machines(statuses)

    def await_orphans(self, statuses: Sequence[Status]) -> None:
        """Wait for package work that outlived its run, and look again."""
        busy = [status for status in statuses if self._has_orphaned_work(status)]
        self._caller.call({status.node: AwaitWork(ORPHAN_SECONDS) for status in busy})
        self.look(busy)

    def plan_from_outcomes(
        self, statuses: Sequence[Status], outcomes: Mapping[str, Outcome]
    ) -> None:
        """Plan from a playbook that ended with the probe."""
        for status in statuses:
            outcome = outcomes[status.name]
            if outcome.failure:
                status.fail(outcome.failure)
            else:
                self._read_probe(status, outcome.reply["probe"])
        self._consult_cluster(statuses)
        self._plan_and_ask(statuses)
        self._plan_and_ask(self._update_versions.settle(statuses))

    def _plan_and_ask(self, statuses: Sequence[Status]) -> None:
        for _ in range(MAX_ROUNDS):
            for status in statuses:
                if status.facts and not status.failure:
                    _plan(status, self._as_this_run_sees(status.facts))
            statuses = [s for s in statuses if s.plan.questions and not s.failure]
            if not statuses:
                return
            self._ask(statuses)

    def _read_probe(self, status: Status, raw: Raw) -> None:
        try:
            facts = parse(raw)
        except FactsError as error:
            status.fail_assessment(Failure("probe the node", str(error)))
            return
        journal = facts.host.journal
        # This run's own claim is there for other runs to see.
        if journal.has_mere_claim and journal.turn["run"] == self._identity.token:
            facts = replace(facts, host=replace(facts.host, journal=replace(journal, turn={})))
        status.observe(raw, facts)

    def _has_orphaned_work(self, status: Status) -> bool:
        lock = status.facts.host.lock if status.facts else None
        return lock is not None and lock.working and self._identity.is_abandoned(lock)

    def _as_this_run_sees(self, facts: Facts) -> Facts:
        """Without a lock that it may take, or the failures that it was told to try again."""
        host = facts.host
        if host.lock and self._identity.may_take(host.lock):
            host = replace(host, lock=None)
        if self._retries:
            host = replace(host, journal=replace(host.journal, failed_disruptions=()))
        staged_now = facts.secure_boot.staged_by == self._identity.token
        secure_boot = replace(facts.secure_boot, staged_now=staged_now)
        return replace(facts, host=host, secure_boot=secure_boot)

    def _ask(self, statuses: Sequence[Status]) -> None:
        calls = {
            status.node: AskQuestions({each.key: each.fields for each in status.plan.questions})
            for status in statuses
        }
        outcomes = self._caller.call(calls)
        for status in statuses:
            outcome = outcomes[status.name]
            status.add_answers(outcome.reply.get("answers", {}))
            if outcome.failure:
                status.fail(outcome.failure)


def from_saved(nodes: Sequence[Node], folder: Path) -> list[Status]:
    """Plan from the facts that `check --save-facts` wrote."""
    # To read all and then plan all takes a tenth less time than to go node by node.
    statuses = [_read_saved(node, folder) for node in nodes]
    for status in statuses:
        if status.facts:
            _plan(status, status.facts)
    return statuses


def _read_saved(node: Node, folder: Path) -> Status:
    try:
        raw, answers = saved_facts.load(folder, node.name)
        return Status(node, facts=parse(raw), answers=answers)
    except FactsError as error:
        return Status(node, failure=Failure("read the saved facts", str(error)))


def _fail_duplicate_machines(statuses: Sequence[Status]) -> None:
    """One run's lock would not keep two names of one machine apart."""
    names_by_boot_id: dict[str, str] = {}
    for status in statuses:
        if not status.facts:
            continue
        first_name = names_by_boot_id.setdefault(status.facts.host.boot_id, status.name)
        if first_name != status.name:
            cause = f"it is the same machine as {first_name}: list it once"
            status.fail_assessment(Failure("probe the node", cause))


def _plan(status: Status, facts: Facts) -> None:
    try:
        node = without_finished_update(status.node, facts)
        plan = assess(node, replace(facts, answers=status.answers))
        status.set_plan(held_to_review(plan, node, facts))
    except Exception as error:
        # A node so odd that it trips a component must not take the fleet's report with it.
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{error!r} in {Path(place.filename).name}, line {place.lineno}: please report this"
        status.fail_assessment(Failure("assess the node", cause))
