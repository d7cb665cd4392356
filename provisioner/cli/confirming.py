"""The question that `apply` and `cluster apply` ask, and what a yes permits."""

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


def needs_terminal(options: Options, yes: bool) -> None:
    if not yes and not (sys.stdin and sys.stdin.isatty()):
        message = (
            "apply asks before it acts, and has no terminal: pass --yes. "
            "What disrupts a node then also needs --allow restart or --allow reboot"
        )
        refuse(options, Problem(0, "", message))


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


def is_confirmed() -> bool:
    try:
        return ERR.input("Apply? [y/N] ", markup=False).strip().lower() in ("y", "yes")
    except EOFError:
        return False
