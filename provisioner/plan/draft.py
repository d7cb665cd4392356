"""A plan while it is being made."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from provisioner.model.finding import Deferred, Disruption, Finding, Later, Refusal
from provisioner.packaging.questions import Question, Unanswered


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
        except Refusal as refusal:
            self.findings.append(refusal.finding)
        except Deferred as deferred:
            self.later.append(Later(str(deferred), Disruption.REBOOT, installs=True))
        except Unanswered as unanswered:
            self.questions.update({question.key: question for question in unanswered.questions})

    def add(self, items: Iterable[Finding | Later]) -> None:
        for item in items:
            if isinstance(item, Later):
                self.later.append(item)
            else:
                self.findings.append(item)
