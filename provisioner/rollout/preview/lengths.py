"""How long a turn takes, by what the journals of like nodes have recorded."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from statistics import median

from provisioner.model.order import TurnLength
from provisioner.rollout.turns.subject import Subject


class Lengths:
    """A restart says nothing of a reboot, so each level of disruption has its own."""

    def __init__(self, subjects: Iterable[Subject]) -> None:
        self._samples: dict[Hashable, list[float]] = defaultdict(list)
        for subject in subjects:
            for disruption, seconds in subject.earlier_turns.items():
                self._samples[subject.kind, disruption].append(seconds)
        self._medians = {key: median(samples) for key, samples in self._samples.items()}

    def of(self, subject: Subject) -> float | None:
        return self._medians.get(_key(subject))

    def by_kind(self, subjects: Iterable[Subject]) -> list[TurnLength]:
        names = defaultdict(list)
        for subject in subjects:
            names[_key(subject)].append(subject.status.name)
        return [
            TurnLength(own, self._medians.get(key), len(self._samples.get(key, ())))
            for key, own in names.items()
        ]


def _key(subject: Subject) -> Hashable:
    return subject.kind, str(subject.status.plan.forecast)
