"""What every change that the tool can make has in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any, ClassVar, Self


@dataclass(frozen=True)
class Fix(ABC):
    """A change to a node, which the tasks in roles/ROLE/tasks/STEP.yml carry out.

    They read its fields, under the same names, from `provisioner_plan.changes.STEP`.
    """

    role: ClassVar[str]
    step: ClassVar[str]
    # Later fixes build on this one, and wait while it is not permitted.
    prerequisite: ClassVar[bool] = False
    # It comes before the fixes of every component, whatever the place of its own.
    runs_first: ClassVar[bool] = False
    # It comes after the fixes of every component, whatever the place of its own.
    runs_last: ClassVar[bool] = False
    # It cannot work while a job has a GPU, so it waits even with --ignore-busy.
    needs_idle_gpus: ClassVar[bool] = False

    def variables(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def can_disturb_jobs(self) -> bool:
        """Whether it counts as `safe` only for as long as no job has a GPU."""
        return False

    @property
    def subject(self) -> Hashable:
        """Fixes for one step are merged, unless their subjects differ. A pass takes one subject."""
        return None

    @property
    def may_be_finished_by_reboot(self) -> bool:
        """Whether its finding may outlast it, with a reboot as the next fix."""
        return False

    def secrets_needed(self) -> tuple[str, ...]:
        """What its plugins are handed beside their arguments. See components/private.py."""
        return ()

    def merged(self, other: Self) -> Self:
        """One fix that does the work of two for the same step."""
        if self != other:
            raise ValueError(f"two different fixes for the step {self.step}")
        return self

    @abstractmethod
    def summary(self) -> str: ...

    def diff(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Setting:
    """One value in a TOML, JSON or YAML file, and the keys that lead to it."""

    key: tuple[str, ...]
    value: Any


def settings_diff(path: str, settings: tuple[Setting, ...]) -> list[str]:
    """Only our keys, under their tables."""
    lines = []
    for table, members in groupby(settings, lambda setting: setting.key[:-1]):
        if table:
            lines.append(
                f"[{'.'.join(json.dumps(name) if '.' in name else name for name in table)}]"
            )
        lines += [f"{setting.key[-1]} = {json.dumps(setting.value)}" for setting in members]
    return file_diff(path, lines) if lines else []


def file_diff(path: str, lines: list[str]) -> list[str]:
    return [f"{path}:", *(f"+ {line}" for line in lines if line)]
