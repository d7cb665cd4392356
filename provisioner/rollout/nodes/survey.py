"""Probe nodes, and ask questions until each one has a plan."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from provisioner.cluster.checks import environment
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.tools import Tools
from provisioner.components.facts import Facts, parse
from provisioner.components.kubernetes.facts import Membership
from provisioner.components.node import Node
from provisioner.components.toolkit.config import is_about_to_refuse
from provisioner.engine.calls import AskQuestions, AwaitWork, Probe
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.protocol import Engine
from provisioner.model.reply import FactsError, Raw
from provisioner.plan import saved_facts as store
from provisioner.plan.plan import Plan, assess
from provisioner.rollout.nodes.identity import Identity
from provisioner.status import Status

MAX_ROUNDS = 10
ORPHAN_SECONDS = 900


class Survey:
    def __init__(self, engine: Engine, identity: Identity, retries: bool = False) -> None:
        """`retries` says that a person wants failed disruptions to be tried again."""
        self.engine, self.identity, self._retries = engine, identity, retries

    def look(self, statuses: Sequence[Status]) -> None:
        self.absorb(statuses, self.engine.call({s.node: Probe.of(s.node) for s in statuses}))
        # One run's lock would not keep two names of one machine apart.
        first: dict[str, str] = {}
        for status in statuses:
            if (
                status.facts
                and first.setdefault(status.facts.host.boot_id, status.name) != status.name
            ):
                cause = (
                    f"it is the same machine as {first[status.facts.host.boot_id]}: list it once"
                )
                status.failure, status.plan = Failure("probe the node", cause), Plan()

    def await_orphans(self, statuses: Sequence[Status]) -> None:
        """Wait for package work that outlived its run, and look again."""
        busy = [
            status
            for status in statuses
            if (lock := status.facts and status.facts.host.lock) and lock.working
            if self.identity.is_abandoned(lock)
        ]
        self.engine.call({status.node: AwaitWork(ORPHAN_SECONDS) for status in busy})
        self.look(busy)

    def absorb(self, statuses: Sequence[Status], outcomes: Mapping[str, Outcome]) -> None:
        """Plan from a playbook that ended with the probe."""
        for status in statuses:
            outcome = outcomes[status.name]
            status.failure = outcome.failure
            if not outcome.failure:
                _read(status, outcome.reply["probe"])
        _consult_cluster(statuses)
        for _ in range(MAX_ROUNDS):
            statuses = [status for status in statuses if self._has_questions(status)]
            self._ask(statuses)

    def _has_questions(self, status: Status) -> bool:
        if status.failure or not (facts := status.facts):
            return False
        host = facts.host
        if host.lock and self.identity.may_take(host.lock):
            host = replace(host, lock=None)
        if self._retries:
            host = replace(host, journal=replace(host.journal, failed_disruptions=()))
        signing = replace(
            facts.secure_boot, staged_now=facts.secure_boot.staged_by == self.identity.token
        )
        _plan(status, replace(facts, host=host, secure_boot=signing))
        return bool(status.plan.questions)

    def _ask(self, statuses: Sequence[Status]) -> None:
        calls = {
            status.node: AskQuestions({each.key: each.fields for each in status.plan.questions})
            for status in statuses
        }
        outcomes = self.engine.call(calls)
        for status in statuses:
            status.failure = outcomes[status.name].failure
            status.answers.update(outcomes[status.name].reply.get("answers", {}))


def _consult_cluster(statuses: Sequence[Status]) -> None:
    live, error = None, ""
    for status in statuses:
        node, facts = status.node, status.facts
        if not (node.cluster and facts and is_about_to_refuse(node, facts)):
            continue
        live, obstacle = live or Live(Tools(node.cluster)), ""
        try:
            if not error and node.node_name in live.nodes:
                obstacle = environment.obstacle(live, node.node_name)
        except ClusterError as failure:
            error = str(failure)
        status.facts = replace(facts, cluster=Membership(error, obstacle))


def _plan(status: Status, facts: Facts) -> None:
    try:
        status.plan = assess(status.node, replace(facts, answers=status.answers))
    except Exception as error:
        # A node so odd that it trips a component must not take the fleet's report with it.
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{error!r} in {Path(place.filename).name}, line {place.lineno}: please report this"
        status.failure, status.plan = Failure("assess the node", cause), Plan()


def _read(status: Status, raw: Raw) -> None:
    try:
        facts = parse(raw)
    except FactsError as error:
        status.failure, status.plan = Failure("probe the node", str(error)), Plan()
        return
    if status.facts and status.facts.packages.fingerprint != facts.packages.fingerprint:
        status.answers.clear()
    status.raw, status.facts = raw, facts


def from_saved(node: Node, folder: Path) -> Status:
    status = Status(node)
    try:
        raw, status.answers = store.load(folder, node.name)
        status.facts = parse(raw)
        _plan(status, status.facts)
    except FactsError as error:
        status.failure = Failure("read the saved facts", str(error))
    return status
