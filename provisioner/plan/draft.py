"""A plan while it is being made."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from provisioner.components.component import Assessment
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Deferred, Disruption, Finding, Later, Refusal
from provisioner.packaging.questions import Question, Unanswered

_EARLY_EXITS = (Refusal, Deferred, Unanswered)


@dataclass
class Draft:
    """What the assessments have said so far."""

    findings: list[Finding] = field(default_factory=list)
    later: list[Later] = field(default_factory=list)
    questions: dict[str, Question] = field(default_factory=dict)

    @property
    def is_blocked(self) -> bool:
        return any(finding.blocks for finding in self.findings)

    @contextmanager
    def catching_early_exits(self) -> Iterator[None]:
        try:
            yield
        except _EARLY_EXITS as early_exit:
            self._add_early_exit(early_exit)

    def add_assessments(self, assessments: Iterable[Assessment], node: Node, facts: Facts) -> None:
        for assessment in assessments:
            # Most assessments take less time than `catching_early_exits` would.
            try:
                self.add(assessment(node, facts))
            except _EARLY_EXITS as early_exit:
                self._add_early_exit(early_exit)

    def _add_early_exit(self, early_exit: Refusal | Deferred | Unanswered) -> None:
        if isinstance(early_exit, Refusal):
            self.findings.append(early_exit.finding)
        elif isinstance(early_exit, Deferred):
            self.later.append(Later(str(early_exit), Disruption.REBOOT, installs=True))
        else:
            self.questions.update({question.key: question for question in early_exit.questions})

    def add(self, items: Iterable[Finding | Later]) -> None:
        for item in items:
            if isinstance(item, Later):
                self.later.append(item)
            else:
                self.findings.append(item)
