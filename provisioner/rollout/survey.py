"""Probe nodes, and ask questions until each one has a plan."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from provisioner.cluster import environment
from provisioner.cluster.live import Live
from provisioner.cluster.tools import ClusterError, Tools
from provisioner.components import toolkit
from provisioner.engine import playbooks, variables
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.runner import Engine
from provisioner.facts import store
from provisioner.facts.cluster import Membership
from provisioner.facts.model import Facts
from provisioner.facts.parse import FactsError, Raw, parse
from provisioner.inventory.model import Node
from provisioner.plan.plan import Plan, assess
from provisioner.rollout.calls import call, probe_call
from provisioner.rollout.identity import Identity
from provisioner.status import Status

MAX_ROUNDS = 10
QUESTION_SECONDS = ORPHAN_SECONDS = 900


class Survey:
    def __init__(self, engine: Engine, identity: Identity, retries: bool = False) -> None:
        """`retries` says that a person wants failed disruptions to be tried again."""
        self.engine, self.identity, self._retries = engine, identity, retries

    def look(self, statuses: Sequence[Status]) -> None:
        hosts = {status.node: probe_call(status.node) for status in statuses}
        self.absorb(statuses, self.engine.run(playbooks.query(), hosts, "probe"))
        # One run's lock would not keep two names of one machine apart.
        first: dict[str, str] = {}
        for status in statuses:
            if status.facts and first.setdefault(status.facts.boot_id, status.name) != status.name:
                cause = f"it is the same machine as {first[status.facts.boot_id]}: list it once"
                status.failure, status.plan = Failure("probe the node", cause), Plan()

    def await_orphans(self, statuses: Sequence[Status]) -> None:
        """Wait for package work that outlived its run, and look again."""
        busy = [
            status
            for status in statuses
            if (lock := status.facts and status.facts.lock) and lock.working
            if self.identity.is_abandoned(lock)
        ]
        waiting = call("session.await_work", ORPHAN_SECONDS + 60, limit=ORPHAN_SECONDS)
        self.engine.run(playbooks.query(), {status.node: waiting for status in busy}, "changed")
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
        lock = None if facts.lock and self.identity.may_take(facts.lock) else facts.lock
        signing = replace(facts.signing, staged_now=facts.signing.staged_by == self.identity.token)
        journal = replace(facts.journal, failed_disruptions=()) if self._retries else facts.journal
        _plan(status, replace(facts, lock=lock, signing=signing, journal=journal))
        return bool(status.plan.questions)

    def _ask(self, statuses: Sequence[Status]) -> None:
        hosts = {}
        for status in statuses:
            questions = {question.key: question.fields for question in status.plan.questions}
            asking = call(
                "questions.answer", QUESTION_SECONDS * len(questions), questions=questions
            )
            hosts[status.node] = asking | variables.network(status.node)
        outcomes = self.engine.run(playbooks.query(), hosts, "answers")
        for status in statuses:
            status.failure = outcomes[status.name].failure
            status.answers.update(outcomes[status.name].reply.get("answers", {}))


def _consult_cluster(statuses: Sequence[Status]) -> None:
    live, error = None, ""
    for status in statuses:
        node, facts = status.node, status.facts
        if not (node.cluster and facts and toolkit.is_about_to_refuse(node, facts)):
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
