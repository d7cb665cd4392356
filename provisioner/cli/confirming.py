"""The question that `apply`, `cluster apply` and `release` ask, and what a yes permits."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from provisioner.cli.options import Options
from provisioner.cli.problems import refuse
from provisioner.cli.session import ERR
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.model.finding import Disruption
from provisioner.rollout.permission import Permission, forecasts
from provisioner.status import Status

_Permission = TypeVar("_Permission", bound=Permission)
_APPLY_HAS_NO_TERMINAL = (
    "apply asks before it acts, and has no terminal: pass --yes. "
    "What disrupts a node then also needs --allow restart or --allow reboot"
)


def needs_terminal(options: Options, yes: bool, refusal: str = _APPLY_HAS_NO_TERMINAL) -> None:
    if not yes and not (sys.stdin and sys.stdin.isatty()):
        refuse(options, Problem(0, "", refusal))


def if_confirmed(
    permission: _Permission, options: Options, statuses: Sequence[Status]
) -> _Permission:
    """Each node gets its own forecast, or --allow if that is lower."""
    level = permission.level if options.allow else Disruption.REBOOT
    return replace(permission, level=level, confirmed=forecasts(statuses))


def names_at(level: Disruption, permission: Permission) -> str:
    """The nodes that a yes would let be disrupted this much."""
    granted = permission.confirmed or {}
    return compress(s.name for s in granted if min(granted[s], permission.level) == level)


def is_confirmed(question: str = "Apply?") -> bool:
    try:
        return ERR.input(f"{question} [y/N] ", markup=False).strip().lower() in ("y", "yes")
    except EOFError:
        return False
